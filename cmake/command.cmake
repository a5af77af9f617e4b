# The `pullback` command, at build/<preset>/pullback.
find_package(CLI11 REQUIRED)
pullback_glob(command_sources src/cli/*.cpp)
add_executable(pullback_command ${command_sources})
pullback_configure_source_target(pullback_command)
set_target_properties(pullback_command PROPERTIES OUTPUT_NAME pullback)
target_include_directories(pullback_command PRIVATE src ${PROJECT_BINARY_DIR}/generated)
target_include_directories(pullback_command SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
# It only parses arguments and prints, so optimising it would lengthen the build for nothing.
target_compile_options(pullback_command PRIVATE -O0)
target_link_libraries(pullback_command PRIVATE pullback CLI11::CLI11 fmt::fmt
                                               nlohmann_json::nlohmann_json)
if(TARGET pullback::mpi)
  target_link_libraries(pullback_command PRIVATE pullback::mpi)
  target_compile_definitions(pullback_command PRIVATE PULLBACK_HAS_MPI)
endif()

# The op reference shows each op's C++ call, so this copies the declarations out of the headers.
pullback_glob(op_headers include/pullback/ops/*.hpp include/pullback/solvers.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${op_headers})
set(op_calls "")
foreach(header IN LISTS op_headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "\n[A-Za-z][^\n ]* [a-z0-9_]+\\([^;]*\\)" declarations "${text}")
  list(FILTER declarations EXCLUDE REGEX "^\nvoid ")  # forms that are deleted
  foreach(declaration IN LISTS declarations)
    string(REGEX REPLACE " {[ \n]+return .*" "" declaration "${declaration}")
    string(REGEX MATCH "^\n([^ ]+ ([a-z0-9_]+).*)" _ "${declaration}")
    string(APPEND op_calls "    {\"${CMAKE_MATCH_2}\", R\"cpp(${CMAKE_MATCH_1})cpp\"},\n")
  endforeach()
endforeach()
configure_file(cmake/op_calls.hpp.in generated/cli/op_calls.hpp @ONLY)
