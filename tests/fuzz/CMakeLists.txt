target_compile_options(pullback PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table
                       -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/uncovered.txt)
# Tensors are tiny here, and optimising sanitised kernels takes minutes.
set_property(SOURCE ${simd_sources} TARGET_DIRECTORY pullback APPEND PROPERTY COMPILE_OPTIONS -O0)

add_library(fuzz_support STATIC target.cpp mutation.cpp json_mutation.cpp onnx_mutation.cpp)
target_include_directories(fuzz_support PUBLIC .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_support PUBLIC pullback fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
# Else the mutations take as long as the code under test.
target_compile_options(fuzz_support PRIVATE -O1 -fno-sanitize=all)

add_executable(fuzz_seeds seeds.cpp)
target_compile_definitions(fuzz_seeds PRIVATE PULLBACK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_seeds PRIVATE fuzz_support)
add_custom_target(fuzzers DEPENDS fuzz_seeds)
foreach(reader json onnx paddle safetensors npy npz idx csv)
  add_executable(fuzz_${reader} targets/${reader}.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE fuzz_support)
  target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${reader})
endforeach()
