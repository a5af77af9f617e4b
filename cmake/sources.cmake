# Lists the files that match the patterns, at any depth. Adding a file needs no edit here.
function(pullback_glob result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Compiles each directory of the target, or a few small ones, as one batch. Most files are far shorter than the headers
# that they include, so this makes compiler and linter several times faster. A *_simd.cpp file
# includes itself once per SIMD target and has to stand alone. -DCMAKE_UNITY_BUILD=OFF makes all do so.
function(pullback_batch_by_directory target)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD AND PROJECT_IS_TOP_LEVEL)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "_simd\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    # Each op has a namespace of its own, so small families can share a batch.
    if(directory MATCHES "^ops/(activation|logic|math|random|reduce)$")
      set(directory ops/arithmetic)
    elseif(directory MATCHES "^ops/(control|fft|indexing|linalg|shape)$")
      set(directory ops/arrays)
    elseif(directory MATCHES "^ops/(attention|conv|image|loss|normalization|quantization|rnn)$")
      set(directory ops/layers)
    elseif(directory MATCHES "^ops/")
      set(directory ops/shared)
    elseif(directory MATCHES "^src/io/(files|table|tensors)$")
      set(directory src/io)
    elseif(directory STREQUAL "src/io/onnx/import/control")
      set(directory src/io/onnx/import)
    elseif(directory MATCHES "^src/lowering/(forms|rewrites)$")
      set(directory src/lowering)
    elseif(directory MATCHES "^(src/(cli|io/paddle|kernels|passes|train))/")
      set(directory ${CMAKE_MATCH_1})
    endif()
    string(MAKE_C_IDENTIFIER ${directory} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Language level, batching and strict warnings, for everything but the tests.
function(pullback_configure_source_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  pullback_batch_by_directory(${target})
  # Option structs are made to be filled in part. Sign conversion is left out as in GCC's
  # -Wconversion: extents are signed, and standard containers are indexed by them throughout.
  # Contraction is off so that a multiply-add is fused where the source says so and nowhere else.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wno-sign-conversion
                         -Wno-missing-field-initializers -ffp-contract=off
                         $<$<BOOL:${PULLBACK_WARNINGS_AS_ERRORS}>:-Werror>)
  # On Arm, GCC notes each pair of doubles whose calling convention changed in its version 10.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
  # Clang 19 finds a deprecated call inside the std::stable_sort of libstdc++ 12.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# The same for a library. Only what the public headers declare is visible from outside.
function(pullback_configure_library target)
  pullback_configure_source_target(${target})
  # Releases keep the source interface, not the binary one. Shared and static libraries are made of
  # the same objects.
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL ""
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # Results must not depend on the flags of a project that includes this one, and one that names no
  # build type must not get kernels that are fifty times slower.
  target_compile_options(${target} BEFORE PRIVATE -fno-fast-math $<$<CONFIG:>:-O2>)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
    if(BUILD_SHARED_LIBS)
      set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
      target_link_options(${target} PRIVATE "LINKER:--version-script=${exports},--gc-sections")
      set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
    endif()
  endif()
endfunction()
