// Runs a memory-bound kernel under the conditions that its contract allows.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <deque>
#include <limits>
#include <random>
#include <vector>

#include "core/thread_pool.hpp"
#include "kernels/tiling/axis.hpp"
#include "support/catch.hpp"
#include "support/simd_targets.hpp"

namespace pullback::kernels::memory_bound {

/// Memory that is full of NaN and ends where a protected page starts.
class GuardedMemory {
 public:
  explicit GuardedMemory(std::size_t bytes, const void* contents = nullptr) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t usable = (bytes + page - 1) / page * page;
    size_ = usable + page;
    mapping_ = static_cast<std::byte*>(
        mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (mapping_ == MAP_FAILED || mprotect(mapping_ + usable, page, PROT_NONE) != 0) {
      FAIL("cannot map guarded memory");
    }
    std::memset(mapping_, 0xff, usable);
    data_ = mapping_ + usable - bytes;
    if (contents != nullptr) std::memcpy(data_, contents, bytes);
  }
  ~GuardedMemory() { munmap(mapping_, size_); }
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  std::byte* data() const { return data_; }

 private:
  std::byte* mapping_;
  std::byte* data_;
  std::size_t size_;
};

/// The bytes of one input.
struct InputBytes {
  template <class T>
  InputBytes(const std::vector<T>& values) : data(values.data()), size(values.size() * sizeof(T)) {}
  const void* data;
  std::size_t size;
};

/// The kernel's outputs, which must have the same bits on 1, 2 and 5 threads, and also when the
/// first one is the memory of the input `reusable`.
template <class T>
std::vector<std::vector<T>> run_guarded(const ScratchKernel& kernel,
                                        const std::vector<InputBytes>& inputs,
                                        const std::vector<std::int64_t>& counts,
                                        int reusable = -1) {
  reserve_threads(5);
  std::vector<std::vector<T>> results;
  std::deque<GuardedMemory> memory;
  std::vector<void*> in;
  std::vector<void*> out;
  for (const InputBytes& input : inputs) {
    in.push_back(memory.emplace_back(input.size, input.data).data());
  }
  for (const std::int64_t count : counts) {
    out.push_back(memory.emplace_back(count * sizeof(T)).data());
  }
  const GuardedMemory scratch((kernel.scratch_bytes + 63) / 64 * 64);
  for (const int threads : {1, 2, 5}) {
    const ThreadLimit limit(threads);
    std::memset(scratch.data(), 0xff, kernel.scratch_bytes);
    for (std::size_t i = 0; i < counts.size(); ++i)
      std::memset(out[i], 0xff, counts[i] * sizeof(T));
    if (reusable >= 0 && threads == 5) out[0] = in[reusable];
    kernel.run({in.data(), out.data(), scratch.data()});
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const T* values = static_cast<const T*>(out[i]);
      if (threads == 1) {
        results.emplace_back(values, values + counts[i]);
      } else if (counts[i] > 0 && std::memcmp(out[i], static_cast<const void*>(results[i].data()),
                                              counts[i] * sizeof(T)) != 0) {
        FAIL("output " << i << " has other bits on " << threads << " threads");
      }
    }
  }
  return results;
}

/// The output of an element-wise loop.
template <class T>
std::vector<T> run_loop(Loop loop, const std::vector<InputBytes>& inputs, std::int64_t count,
                        int reusable = -1) {
  const Kernel kernel = [&](const Buffers& buffers) {
    loop(buffers.inputs, buffers.outputs[0], count);
  };
  return run_guarded<T>({kernel}, inputs, {count}, reusable)[0];
}

template <class Body>
void for_each_float(const Body& body) {
  {
    INFO("float32");
    body.template operator()<float>();
  }
  INFO("float64");
  body.template operator()<double>();
}

/// Calls `body<T>()` for float and double on each SIMD target.
template <class Body>
void for_each_float_and_target(const Body& body) {
  testing::for_each_simd_target([&] { for_each_float(body); });
}

/// Empty axes, each way in which work is cut into blocks, and every tail length on each axis.
inline std::vector<AroundAxis> awkward_shapes() {
  std::vector<AroundAxis> shapes = {{0, 3, 2},     {2, 0, 3},     {2, 3, 0},     {3, 0, 1},
                                    {1, 1, 1},     {500, 67, 1},  {33, 1030, 1}, {11001, 3, 1},
                                    {2, 500, 67},  {1, 33, 1030}, {1, 2, 33001}, {1, 11001, 3},
                                    {2, 33001, 1}, {2801, 4, 3}};
  for (std::int64_t n = 1; n <= 17; ++n) {
    shapes.insert(shapes.end(),
                  {{67, n, 1}, {3, 63 + n, 1}, {2, 3, n}, {1, 3, 63 + n}, {1, 67, n}});
  }
  return shapes;
}

/// Calls `body<T>(shape)` for float and double on each of those shapes.
template <class Body>
void for_each_float_and_shape(const Body& body) {
  for (const AroundAxis shape : awkward_shapes()) {
    CAPTURE(shape.outer, shape.extent, shape.inner);
    for_each_float([&]<class T>() { body.template operator()<T>(shape); });
  }
}

/// The same numbers on every call with these arguments.
template <class T>
std::vector<T> uniform_values(std::int64_t count, double low, double high, unsigned seed = 1) {
  std::minstd_rand engine(seed);
  engine.discard(2);
  std::vector<T> values(count);
  const double step = (high - low) / std::minstd_rand::max();
  for (T& value : values) value = static_cast<T>(low + step * static_cast<double>(engine()));
  return values;
}

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::quiet_NaN()};
  for (const T size : {T{0}, Limits::denorm_min(), Limits::min(), std::nextafter(T{0.5}, T{0}),
                       T{0.5}, T{1}, T{1.5}, T{2.5}, 1 / Limits::epsilon() - T{0.5},
                       1 / Limits::epsilon() + 1, Limits::max(), Limits::infinity()}) {
    values.push_back(size);
    values.push_back(-size);
  }
  return values;
}

/// Equal, with the same sign, or both NaN.
template <class T>
bool same_value(T a, T b) {
  return a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
}

/// Requires `agree(actual[i], expected[i])` throughout, as one assertion.
template <class T, class U, class Agree>
void require_each(const std::vector<T>& actual, const std::vector<U>& expected,
                  const Agree& agree) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (agree(actual[i], expected[i])) continue;
    FAIL("element " << i << " is " << +actual[i] << ", off by " << actual[i] - expected[i]
                    << " from " << +expected[i]);
  }
}

template <class T>
void require_same(const std::vector<T>& actual, const std::vector<T>& expected) {
  require_each(actual, expected, same_value<T>);
}

/// Each error is at most `roundings` times epsilon times the larger of `size` and the value.
template <class T>
void require_near(const std::vector<T>& actual, const std::vector<long double>& expected,
                  double roundings, long double size = 0) {
  const long double bound = roundings * std::numeric_limits<T>::epsilon();
  require_each(actual, expected, [&](long double a, long double b) {
    if (!std::isfinite(b)) return same_value(a, b);
    return std::abs(a - b) <= bound * std::max(size, std::abs(b));
  });
}

inline std::int64_t element_count(AroundAxis shape) {
  return shape.outer * shape.extent * shape.inner;
}

}  // namespace pullback::kernels::memory_bound
