# The `pullback` command, at build/<preset>/pullback.
find_package(CLI11 REQUIRED)
pullback_glob(command_sources src/cli/*.cpp)
add_executable(pullback_command ${command_sources})
pullback_configure_source_target(pullback_command)
set_target_properties(pullback_command PROPERTIES OUTPUT_NAME pullback)
target_include_directories(pullback_command PRIVATE src)
target_include_directories(pullback_command SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
# It only parses arguments and prints, so optimising it would lengthen the build for nothing.
target_compile_options(pullback_command PRIVATE -O0)
target_link_libraries(pullback_command PRIVATE pullback CLI11::CLI11 fmt::fmt
                                               nlohmann_json::nlohmann_json)
if(TARGET pullback::mpi)
  target_link_libraries(pullback_command PRIVATE pullback::mpi)
  target_compile_definitions(pullback_command PRIVATE PULLBACK_HAS_MPI)
endif()
