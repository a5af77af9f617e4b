# The Python package, at build/<preset>/python/pullback. pyproject.toml makes a wheel of the install
# component `python`.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
set(package ${PROJECT_BINARY_DIR}/python/pullback)

pullback_glob(python_sources src/python/*.cpp)
nanobind_add_module(_core NB_DOMAIN pullback NB_SUPPRESS_WARNINGS ${python_sources})
pullback_configure_source_target(_core)
target_include_directories(_core PRIVATE src)
target_link_libraries(_core PRIVATE pullback)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

# The stubs of _core are read off the module, before the package has an __init__.py that needs NumPy.
pullback_glob(package_files src/python/pullback/*.py src/python/pullback/py.typed)
pullback_glob(generator_inputs src/python/generate.py src/python/declarations.py include/*.hpp)
add_custom_command(
  OUTPUT ${package}/_generated.py
  DEPENDS _core pullback_command ${package_files} ${generator_inputs}
  COMMAND ${CMAKE_COMMAND} -E rm -f ${package}/__init__.py
  COMMAND ${Python_EXECUTABLE} -B -m nanobind.stubgen --quiet --recursive --module pullback._core
          --import ${PROJECT_BINARY_DIR}/python
  COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/src/python/generate.py
          $<TARGET_FILE:pullback_command> ${PROJECT_SOURCE_DIR}/include/pullback ${package}
  COMMAND ${CMAKE_COMMAND} -E copy ${package_files} $<TARGET_FILE:pullback_command> ${package}
  VERBATIM)
add_custom_target(pullback_python ALL DEPENDS ${package}/_generated.py)

if(SKBUILD)
  # A wheel has no links, so the library has one name. The module and the command lie beside it.
  set_property(TARGET pullback PROPERTY VERSION)
  set_property(TARGET pullback PROPERTY SOVERSION)
  set_property(TARGET _core pullback_command PROPERTY INSTALL_RPATH "$ORIGIN")
  install(TARGETS pullback _core pullback_command DESTINATION pullback COMPONENT python)
  install(DIRECTORY ${package} DESTINATION . COMPONENT python FILES_MATCHING REGEX "[.](pyi?|typed)$"
          PATTERN __pycache__ EXCLUDE)
endif()
