# `cmake --install` and `cpack`. Each component is a package, so that a compute node takes only the
# guard and a workstation only the kubectl plugin.
install(PROGRAMS scheduler/node/berth-epilog DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/berth
        COMPONENT guard)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The Berth authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Kubernetes scheduler that lets Slurm place pods")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)

set(CPACK_DEBIAN_SERVER_PACKAGE_NAME berth)
set(CPACK_DEBIAN_SERVER_DESCRIPTION "The scheduler, the admission webhook and the node agent.")
set(CPACK_DEBIAN_SERVER_PACKAGE_SHLIBDEPS ON)
# libslurm loads its authentication plugin at run time.
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS "slurm-wlm-basic-plugins | slurm-smd")

set(CPACK_DEBIAN_CLI_PACKAGE_NAME kubectl-berth)
set(CPACK_DEBIAN_CLI_DESCRIPTION "The kubectl plugin.")
set(CPACK_DEBIAN_CLI_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_GUARD_PACKAGE_NAME berth-guard)
set(CPACK_DEBIAN_GUARD_DESCRIPTION
    "The Epilog that holds a node until its pod has stopped, and the command berth.")
set(CPACK_DEBIAN_GUARD_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_GUARD_PACKAGE_DEPENDS "bash (>= 4.4)")

foreach(package server:berth cli:kubectl-berth guard:berth-guard)
  string(REPLACE ":" ";" package ${package})
  list(GET package 0 component)
  list(GET package 1 name)
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${name} RENAME copyright
          COMPONENT ${component})
endforeach()

include(CPack)
