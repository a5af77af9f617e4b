# Pullback's sides of run.py and run_gradbench.py, at build/<preset>/bench/engine and gradbench. They
# are built only on request.
file(GLOB bench_sources CONFIGURE_DEPENDS *.cpp)
add_executable(bench_engine ${bench_sources})
pullback_configure_source_target(bench_engine)
set_target_properties(bench_engine PROPERTIES OUTPUT_NAME engine)
set_property(SOURCE machine_simd.cpp PROPERTY COMPILE_OPTIONS -O2 -march=native)
target_link_libraries(bench_engine PRIVATE pullback::pullback hwy::hwy nlohmann_json::nlohmann_json
                                           Threads::Threads)

pullback_glob(gradbench_sources gradbench/*.cpp)
add_executable(bench_gradbench ${gradbench_sources})
pullback_configure_source_target(bench_gradbench)
set_target_properties(bench_gradbench PROPERTIES OUTPUT_NAME gradbench)
target_link_libraries(bench_gradbench PRIVATE pullback::pullback nlohmann_json::nlohmann_json)
