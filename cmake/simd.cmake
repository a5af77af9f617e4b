# Chooses the SIMD targets that the *_simd.cpp files are compiled for. One is picked at run time.
pullback_glob(simd_sources src/kernels/*_simd.cpp)
if(PULLBACK_SINGLE_SIMD_TARGET)
  set(pullback_simd_definitions HWY_COMPILE_ONLY_STATIC)
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS -O2)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS -march=haswell -maes)
  endif()
else()
  # Other x86 targets add nothing that the loops use. These keep vectors in arrays, which the
  # sizeless vectors of SVE and RVV forbid; Arm processors use NEON.
  set(targets "HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_SCALAR")
  if(hwy_VERSION VERSION_GREATER_EQUAL 1.0.4)
    string(APPEND targets "|HWY_NEON_WITHOUT_AES")
  endif()
  # Highway's other portable target, EMU128, gives 0 for a division by zero in its version 1.4.
  set(pullback_simd_definitions "HWY_DISABLED_TARGETS=(~(${targets}))" HWY_BROKEN_EMU128=1)
endif()
# Unlike Clang, GCC interleaves independent instructions on x86 only when it is asked to.
set_property(SOURCE src/kernels/elementwise/activation_simd.cpp APPEND PROPERTY COMPILE_OPTIONS
             "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
# On the interleaved loads and stores of this file, GCC 12's dead-code pass for Arm never ends.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set_property(SOURCE src/kernels/fft/loops_simd.cpp APPEND PROPERTY COMPILE_OPTIONS
               "$<$<CXX_COMPILER_ID:GNU>:-fno-dce>")
endif()
set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_DEFINITIONS ${pullback_simd_definitions})
