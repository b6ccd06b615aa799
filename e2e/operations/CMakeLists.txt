add_dependencies(e2e_operations berth-scheduler berth-webhook kubectl-berth)
target_compile_definitions(e2e_operations PRIVATE BERTH_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
