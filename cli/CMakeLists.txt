berth_library(berth_cli LINKS berth_policy berth_protocol berth_codec berth_kube berth_slurm_words
              OpenSSL::Crypto)

add_executable(kubectl-berth main.cpp)
target_link_libraries(kubectl-berth PRIVATE berth_cli)
target_compile_definitions(kubectl-berth PRIVATE BERTH_VERSION="${PROJECT_VERSION}")

# kubectl completes a plugin's arguments by running the program of this name.
set(completer ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl_complete-berth)
add_custom_command(TARGET kubectl-berth POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink kubectl-berth ${completer})
berth_install_program(kubectl-berth cli)
install(FILES ${completer} TYPE BIN COMPONENT cli)
