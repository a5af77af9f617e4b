# pullback::pullback, shared or static.
pullback_glob(library_sources src/*.cpp ops/*.cpp)
pullback_glob(outside_library src/cli/*.cpp src/mpi/*.cpp src/python/*.cpp)
# This code runs once for each node of a file or a check, so it is compiled for size.
pullback_glob(compact_sources src/gradcheck/*.cpp src/io/dot/*.cpp src/io/onnx/export/*.cpp
              src/io/onnx/import/*.cpp src/io/json/*.cpp src/solvers/*.cpp src/train/checkpoint/*.cpp
              src/train/lora/*.cpp src/train/loss/*.cpp src/autodiff/batching/*.cpp
              src/io/files/*.cpp src/passes/edit/*.cpp src/train/metrics/tensorboard.cpp
              src/capi/*.cpp src/io/paddle/*.cpp src/train/optimizers/by_name.cpp)
# So is the file of an op that leaves the loops over its elements to src/kernels.
pullback_glob(op_sources ops/*.cpp)
list(FILTER op_sources EXCLUDE REGEX "/ops/kit/")
foreach(source IN LISTS op_sources)
  file(STRINGS ${source} computes REGEX "Buffers|Loop[ (>]|_loop<|[.]loop =|parallel_for|dispatch")
  if(NOT computes)
    list(APPEND compact_sources ${source})
  endif()
endforeach()
list(FILTER compact_sources EXCLUDE REGEX "/quantize[.]cpp$")
list(REMOVE_ITEM library_sources ${outside_library} ${compact_sources})
add_library(pullback_compact OBJECT ${compact_sources})
add_library(pullback ${library_sources} $<TARGET_OBJECTS:pullback_compact>)
add_library(pullback::pullback ALIAS pullback)
pullback_configure_library(pullback)
target_include_directories(pullback PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                    PRIVATE src .)
target_include_directories(pullback SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR}
                                                   ${LIBCSV_INCLUDE_DIR})
set_property(SOURCE src/core/version.cpp PROPERTY COMPILE_DEFINITIONS
             PULLBACK_VERSION="${PROJECT_VERSION}")

set(pullback_dependencies fmt::fmt hwy::hwy PkgConfig::pullback_openblas Threads::Threads ZLIB::ZLIB
                          PkgConfig::pullback_libzip ${LIBCSV_LIBRARY})
# An installed library needs nothing of those that are headers alone.
target_link_libraries(pullback PRIVATE ${pullback_dependencies}
                                       $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

pullback_configure_library(pullback_compact)
target_compile_options(pullback_compact PRIVATE $<$<CONFIG:Release>:-Os>)
target_include_directories(pullback_compact PRIVATE include src . ${PROJECT_BINARY_DIR}/generated)
target_include_directories(pullback_compact SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_link_libraries(pullback_compact PRIVATE ${pullback_dependencies} nlohmann_json::nlohmann_json)
