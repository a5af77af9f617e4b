# Pullback's side of run.py, at build/<preset>/bench/engine. It is built only on request.
pullback_glob(bench_sources *.cpp)
add_executable(bench_engine ${bench_sources})
pullback_configure_source_target(bench_engine)
set_target_properties(bench_engine PROPERTIES OUTPUT_NAME engine)
set_property(SOURCE machine_simd.cpp PROPERTY COMPILE_OPTIONS -O2 -march=native)
target_link_libraries(bench_engine PRIVATE pullback::pullback hwy::hwy nlohmann_json::nlohmann_json
                                           Threads::Threads)
