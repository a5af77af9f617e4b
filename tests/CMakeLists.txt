find_package(Catch2 REQUIRED)

# Tests may look at the library's internals, which a shared library hides.
add_library(pullback_internals STATIC $<TARGET_OBJECTS:pullback> $<TARGET_OBJECTS:pullback_compact>)
set_target_properties(pullback_internals PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(pullback_internals PUBLIC cxx_std_20)
target_compile_options(pullback_internals INTERFACE -fvisibility=hidden)
target_compile_definitions(pullback_internals INTERFACE ${pullback_simd_definitions})
target_include_directories(pullback_internals INTERFACE ../include ../src ..
                                                        ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(pullback_internals PUBLIC ${pullback_dependencies} nlohmann_json::nlohmann_json)

# What all test programs share.
pullback_glob(support_sources support/*.cpp)
add_library(test_support STATIC ${support_sources})
pullback_batch_by_directory(test_support)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC PULLBACK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC pullback_internals Catch2::Catch2)
if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "-fsanitize=")
  target_compile_definitions(test_support PUBLIC PULLBACK_SANITIZED)
  # These take minutes under a sanitizer. Run them there by hand: `test_export "[slow]"`.
  set(selection "~[slow]~[.]")
endif()
# The tests replace operator new, which the static runtime of Clang's ThreadSanitizer does not allow.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND
   "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "-fsanitize=thread")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_link_options(test_support INTERFACE -shared-libsan "LINKER:-rpath,${resources}/lib/linux")
endif()
# Test bodies run once, so optimising them costs more than it saves.
target_compile_options(test_support PUBLIC -O0)

# One program per directory: tests/graph/ becomes build/<preset>/tests/test_graph.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM suites REPLACE "/.*" "")
list(REMOVE_DUPLICATES suites)
foreach(suite IN LISTS suites)
  pullback_glob(sources ${suite}/*.cpp)
  add_executable(test_${suite} ${sources})
  pullback_batch_by_directory(test_${suite})
  target_link_libraries(test_${suite} PRIVATE test_support)
  add_test(NAME ${suite} COMMAND test_${suite} ${selection})
endforeach()

add_dependencies(test_cli pullback_command example_maxout_cnn)
target_compile_definitions(test_cli PRIVATE PULLBACK_COMMAND="$<TARGET_FILE:pullback_command>"
                                            PULLBACK_CNN_EXAMPLE="$<TARGET_FILE:example_maxout_cnn>")
if(TARGET pullback::mpi)
  target_compile_definitions(test_cli PRIVATE PULLBACK_MPIEXEC="${MPIEXEC_EXECUTABLE}")
endif()

find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(test_eigen PRIVATE Eigen3::Eigen)
target_link_libraries(test_docs PRIVATE Eigen3::Eigen)

# The program of scripts/trial, here against the library of this build.
add_executable(newcomer adoption/newcomer.cpp)
target_compile_options(newcomer PRIVATE -O0)
target_link_libraries(newcomer PRIVATE pullback::pullback)
add_test(NAME adoption COMMAND newcomer)

# These examples need no data, and check their own answers.
foreach(example cart_pole clipped_gradients custom_op jacobian_c jacobian_fortran ode_fit physics_informed)
  if(TARGET example_${example})
    add_test(NAME example_${example} COMMAND example_${example})
  endif()
endforeach()

# These also run the manual's Python and C.
if(TARGET pullback_python)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider
                               ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_property(TEST python PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
                                                PULLBACK_BUILD=${PROJECT_BINARY_DIR})
endif()

# The C++ of the manual is compiled into test_docs, which also runs its commands. Other pages use
# the files that the tutorial writes.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(FILTER pages EXCLUDE REGEX "/(architecture|c|glossary|installing|ops|python|tutorial)[.]md$")
list(PREPEND pages ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/tutorial.md)
add_custom_command(OUTPUT page_examples.cpp DEPENDS docs/extract.cmake ${pages} VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=page_examples.cpp
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/docs/extract.cmake)
target_sources(test_docs PRIVATE page_examples.cpp)
add_dependencies(test_docs pullback_command)
target_compile_definitions(test_docs PRIVATE PULLBACK_COMMAND="$<TARGET_FILE:pullback_command>")
if(TARGET pullback::mpi)
  target_compile_definitions(test_docs PRIVATE PULLBACK_MPIEXEC="${MPIEXEC_EXECUTABLE}")
endif()

option(PULLBACK_BUILD_FUZZERS "Build the libFuzzer targets, with Clang" OFF)
if(PULLBACK_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()
