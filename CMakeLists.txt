cmake_minimum_required(VERSION 3.22)
project(pullback VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A C++20 autodiff graph engine for the CPU")

option(PULLBACK_BUILD_COMMAND "Build the pullback command" ${PROJECT_IS_TOP_LEVEL})
option(PULLBACK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PULLBACK_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(PULLBACK_WITH_MPI "Build pullback::mpi and `train --distributed`, if MPI is found" ON)
option(PULLBACK_WARNINGS_AS_ERRORS "Fail the build on a warning in the source" OFF)
option(PULLBACK_SINGLE_SIMD_TARGET "Compile kernels for AVX2 alone, for a quick edit loop" OFF)

include(cmake/dependencies.cmake)
include(cmake/sources.cmake)

pullback_glob(library_sources src/*.cpp ops/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|mpi)/[^/]*$")
add_library(pullback ${library_sources})
add_library(pullback::pullback ALIAS pullback)
pullback_configure_source_target(pullback)
target_include_directories(pullback PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                    PRIVATE src .)
target_include_directories(pullback SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(pullback PRIVATE PULLBACK_VERSION="${PROJECT_VERSION}")
target_link_libraries(pullback PRIVATE fmt::fmt hwy::hwy nlohmann_json::nlohmann_json
                                       PkgConfig::OpenBLAS Threads::Threads ZLIB::ZLIB)
include(cmake/ops.cmake)
include(cmake/simd.cmake)
include(cmake/mpi.cmake)

# The tests run the command and the examples.
if(PULLBACK_BUILD_COMMAND OR PULLBACK_BUILD_TESTS)
  include(cmake/command.cmake)
endif()
if(PULLBACK_BUILD_EXAMPLES OR PULLBACK_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
if(PULLBACK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
