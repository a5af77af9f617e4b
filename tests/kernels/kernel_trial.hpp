// Runs a planned kernel against values that were worked out in double.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <random>
#include <vector>

#include "core/dispatch.hpp"
#include "core/thread_pool.hpp"
#include "kernels/tiling/axis.hpp"
#include "pullback/kernel.hpp"
#include "support/catch.hpp"
#include "support/simd_targets.hpp"

namespace pullback::testing::trial {

using Values = std::vector<double>;

/// Values in (-1, 1) that float32 holds exactly.
inline Values noise(std::int64_t count, std::mt19937& random) {
  Values values(count);
  for (double& value : values) value = static_cast<double>(random() >> 8) / (1 << 23) - 1;
  return values;
}

inline std::int64_t between(std::int64_t low, std::int64_t high, std::mt19937& random) {
  return low + static_cast<std::int64_t>(random() % (high - low + 1));
}

/// What kernels are planned for.
constexpr int most_threads = 5;

/// x -> 2x + 1, which shows if it is applied twice, too early or not at all.
inline Epilogue double_and_increment(DType dtype) {
  return Epilogue(dispatch_numeric(dtype, []<class T>() -> Epilogue::Function {
    return [](void* output, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) {
        static_cast<T*>(output)[i] = static_cast<T>(2 * static_cast<T*>(output)[i] + 1);
      }
    };
  }));
}

/// The kernel's output. Empty inputs are null. Output and scratch start as NaN; the kernel must
/// stay inside them, and give the same bits on 1, 2 and 5 threads.
template <class T>
std::vector<T> output_of(const kernels::ScratchKernel& kernel,
                         const std::vector<std::vector<T>>& inputs, std::size_t count) {
  constexpr std::size_t guard = 256;
  static const std::vector<std::byte> untouched(guard, std::byte{0xff});
  std::vector<const void*> pointers;
  for (const std::vector<T>& input : inputs)
    pointers.push_back(input.empty() ? nullptr : input.data());
  const std::size_t bytes = count * sizeof(T);
  std::vector<T> first;
  reserve_threads(most_threads);
  for (const int threads : {1, 2, most_threads}) {
    std::vector<std::byte> output(bytes + guard, std::byte{0xff});
    std::vector<std::byte> memory(kernel.scratch_bytes + guard + 64, std::byte{0xff});
    std::byte* const scratch =
        memory.data() + (-reinterpret_cast<std::uintptr_t>(memory.data()) & 63);
    void* const outputs[] = {output.data()};
    const ThreadLimit limit(threads);
    kernel.run({pointers.data(), outputs, scratch});
    REQUIRE(std::memcmp(output.data() + bytes, untouched.data(), guard) == 0);
    REQUIRE(std::memcmp(scratch + kernel.scratch_bytes, untouched.data(), guard) == 0);
    const T* const values = reinterpret_cast<const T*>(output.data());
    if (threads == 1) first.assign(values, values + count);
    INFO("on " << threads << " threads");
    REQUIRE((count == 0 || std::memcmp(values, first.data(), bytes) == 0));
  }
  return first;
}

/// Checks `plan(dtype)` in float32 and float64 on every SIMD target. Each result is a sum of up to
/// `terms` values below 1, which bounds its rounding error; with 0, it must be exact.
template <class Plan>
void expect(const Plan& plan, const std::vector<Values>& inputs, const Values& expected,
            std::int64_t terms) {
  for (const DType dtype : {float32, float64}) {
    dispatch_floating(dtype, [&]<class T>() {
      INFO(to_string(dtype));
      std::vector<std::vector<T>> typed;
      for (const Values& input : inputs) typed.emplace_back(input.begin(), input.end());
      const double tolerance = 8.0 * std::numeric_limits<T>::epsilon() * static_cast<double>(terms);
      for_each_simd_target([&] {
        const std::vector<T> actual = output_of({plan(dtype)}, typed, expected.size());
        for (std::size_t i = 0; i < expected.size(); ++i) {
          const bool same = actual[i] == expected[i] ||
                            std::abs(actual[i] - expected[i]) <= tolerance ||
                            (std::isnan(actual[i]) && std::isnan(expected[i]));
          if (!same) FAIL("element " << i << " is " << actual[i] << ", not " << expected[i]);
        }
      });
    });
  }
}

}  // namespace pullback::testing::trial
