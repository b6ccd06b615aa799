cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Precompiled.cmake)
include(cmake/Targets.cmake)
include(cmake/DevTests.cmake)

foreach(part bridge/model bridge/protocol bridge/policy bridge/log bridge/http bridge/kube
             bridge/directory bridge/slurm/words bridge/slurm bridge/threads issuer scheduler webhook
             agent cli launcher)
  add_subdirectory(${part})
endforeach()
if(BERTH_TESTS)
  add_subdirectory(fuzz)
  add_subdirectory(e2e)
  add_subdirectory(bench)
  add_subdirectory(tools)
endif()

include(cmake/Packaging.cmake)
