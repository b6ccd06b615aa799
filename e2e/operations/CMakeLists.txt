target_compile_definitions(e2e_operations PRIVATE BERTH_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
