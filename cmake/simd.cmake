# Chooses the SIMD targets that the *_simd.cpp files are compiled for. One is picked at run time.
pullback_glob(simd_sources src/kernels/*_simd.cpp)
if(PULLBACK_SINGLE_SIMD_TARGET)
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS -O2 -march=haswell -maes)
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_DEFINITIONS HWY_COMPILE_ONLY_STATIC)
else()
  # SSSE3 adds nothing that SSE4 and the portable target do not cover. The loops keep vectors
  # in arrays, which the sizeless vectors of SVE and RVV forbid; Arm processors use NEON.
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_DEFINITIONS
               "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
endif()
