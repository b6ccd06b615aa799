add_subdirectory(placement)
add_subdirectory(core)
add_subdirectory(runtime)
add_subdirectory(doctor)

add_executable(berth-scheduler main.cpp)
target_link_libraries(berth-scheduler PRIVATE berth_doctor berth_runtime)
target_compile_definitions(berth-scheduler PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
install(TARGETS berth-scheduler COMPONENT server)
