# `cmake --install`. Every path that is written down is relative, so the prefix can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/pullback)

# Each library has an export file of its own, so that only users of pullback::mpi need MPI.
function(pullback_install_library target)
  install(TARGETS ${target} EXPORT ${target} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target} NAMESPACE pullback:: FILE ${target}-targets.cmake
          DESTINATION ${package_directory})
endfunction()

pullback_install_library(pullback)
install(DIRECTORY include/pullback TYPE INCLUDE)
if(TARGET pullback_mpi)
  pullback_install_library(pullback_mpi)
  set_property(TARGET pullback_mpi APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endif()
if(TARGET pullback_command)
  install(TARGETS pullback_command)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET pullback_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries}")
endif()
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/pullback
        PATTERN CMakeLists.txt EXCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

get_target_property(library_type pullback TYPE)
configure_package_config_file(cmake/pullback-config.cmake.in pullback-config.cmake
                              INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(pullback-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/pullback-config.cmake
              ${PROJECT_BINARY_DIR}/pullback-config-version.cmake
        DESTINATION ${package_directory})

# A static library leaves its dependencies to the program that links it.
if(library_type STREQUAL "STATIC_LIBRARY")
  set(pc_requires "fmt libhwy openblas zlib libzip")
  set(pc_libraries " -lcsv -lstdc++ -lm -pthread")
endif()
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/pullback.pc.in pullback.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pullback.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
