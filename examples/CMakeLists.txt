# One program per file: examples/maxout_cnn.cpp becomes build/<preset>/examples/maxout_cnn.
pullback_glob(examples *.cpp)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  pullback_configure_source_target(example_${name})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} UNITY_BUILD OFF)
  target_link_libraries(example_${name} PRIVATE pullback::pullback)
endforeach()
