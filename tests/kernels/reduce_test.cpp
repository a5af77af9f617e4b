#include "kernels/reduce/reduce.hpp"
#include "kernels/normalization/axis_softmax.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "kernels/guarded_run.hpp"

namespace pullback::kernels::memory_bound {
namespace {

template <class Result, class T, class Combine>
std::vector<Result> reduce_naively(const std::vector<T>& x, AroundAxis shape, Result identity,
                                   const Combine& combine) {
  std::vector<Result> y(shape.outer * shape.inner, identity);
  for (std::int64_t i = 0; i < std::ssize(x); ++i) {
    Result& result = y[i / (shape.extent * shape.inner) * shape.inner + i % shape.inner];
    result = static_cast<Result>(combine(result, x[i]));
  }
  return y;
}

template <class T>
std::vector<T> run_reduce(Reduction reduction, const std::vector<T>& x, AroundAxis shape,
                          DType dtype = dtype_of<T>) {
  return run_guarded<T>(reduce_kernel(reduction, dtype, shape), {x},
                        {shape.outer * shape.inner})[0];
}

template <class T>
std::vector<T> run_softmax(bool logarithm, const std::vector<T>& x, AroundAxis shape) {
  return run_guarded<T>(softmax_kernel(logarithm, dtype_of<T>, shape), {x}, {std::ssize(x)}, 0)[0];
}

constexpr auto larger_of = [](auto a, auto b) { return std::max(a, b); };
constexpr auto smaller_of = [](auto a, auto b) { return std::min(a, b); };

}  // namespace

TEST_CASE("float reductions agree with a plain loop") {
  for_each_float_and_shape([]<class T>(AroundAxis shape) {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    const std::vector<T> positive = uniform_values<T>(element_count(shape), 1, 2);
    const std::vector<T> negative = uniform_values<T>(element_count(shape), -2, -1);
    // Products of these are exact in any order.
    std::vector<T> factors = positive;
    for (std::size_t i = 0; i < factors.size(); ++i)
      factors[i] = factors[i] < 1.5 ? -1 : i < 100 ? 2 : 1;
    const auto sums = reduce_naively(positive, shape, 0.0L, std::plus());
    const auto products = reduce_naively(factors, shape, T{1}, std::multiplies());
    const auto minima = reduce_naively(positive, shape, infinity, smaller_of);
    const auto maxima = reduce_naively(negative, shape, -infinity, larger_of);
    testing::for_each_simd_target([&] {
      require_near(run_reduce(Reduction::sum, positive, shape), sums, 4);
      require_same(run_reduce(Reduction::prod, factors, shape), products);
      require_same(run_reduce(Reduction::min, positive, shape), minima);
      require_same(run_reduce(Reduction::max, negative, shape), maxima);
    });
  });
}

TEST_CASE("NaN and infinity reach a reduction's result from every place") {
  for_each_float_and_target([]<class T>() {
    constexpr std::int64_t n = 91;
    for (const T special : {T{NAN}, T{INFINITY}, T{-INFINITY}}) {
      std::vector<T> x(n * n, 1);
      for (std::int64_t i = 0; i < n; ++i) x[i * n + i] = special;
      for (const AroundAxis shape : {AroundAxis{n, n, 1}, AroundAxis{1, n, n}}) {
        require_same(run_reduce(Reduction::sum, x, shape), std::vector<T>(n, special));
        require_same(run_reduce(Reduction::prod, x, shape), std::vector<T>(n, special));
        require_same(run_reduce(Reduction::max, x, shape),
                     std::vector<T>(n, special < 0 ? 1 : special));
        require_same(run_reduce(Reduction::min, x, shape),
                     std::vector<T>(n, special > 0 ? 1 : special));
      }
    }
  });
}

TEST_CASE("a float32 sum of 2^25 ones is exact along a row and down a column") {
  constexpr std::int64_t n = 1 << 25;
  const std::vector<float> ones(2 * n, 1);
  for (const AroundAxis shape : {AroundAxis{2, n, 1}, AroundAxis{1, n, 2}}) {
    const ScratchKernel kernel = reduce_kernel(Reduction::sum, float32, shape);
    const GuardedMemory scratch((kernel.scratch_bytes + 63) / 64 * 64);
    std::vector<float> sums(2);
    const void* input = ones.data();
    void* output = sums.data();
    kernel.run({&input, &output, scratch.data()});
    CHECK(sums == std::vector<float>(2, n));
  }
}

TEST_CASE("integer reductions wrap, and start from the dtype's limits") {
  using Limits = std::numeric_limits<std::int16_t>;
  for (const AroundAxis shape : awkward_shapes()) {
    CAPTURE(shape.outer, shape.extent, shape.inner);
    auto x = uniform_values<std::int16_t>(element_count(shape), -30000, 30000);
    for (std::int16_t& value : x) value |= 1;  // An even factor soon makes a product zero.
    CHECK(run_reduce(Reduction::sum, x, shape) ==
          reduce_naively<std::int16_t>(x, shape, 0, std::plus()));
    CHECK(run_reduce(Reduction::prod, x, shape) ==
          reduce_naively<std::int16_t>(x, shape, 1, std::multiplies()));
    CHECK(run_reduce(Reduction::max, x, shape) ==
          reduce_naively(x, shape, Limits::min(), larger_of));
    CHECK(run_reduce(Reduction::min, x, shape) ==
          reduce_naively(x, shape, Limits::max(), smaller_of));
  }
  CHECK(run_reduce<std::int64_t>(Reduction::sum, {INT64_MAX, 1}, {1, 2, 1})[0] == INT64_MIN);
}

TEST_CASE("max and min of bool are any and all") {
  using Bools = std::vector<std::uint8_t>;
  const Bools x = {0, 0, 0, 1, 1, 1};
  CHECK(run_reduce(Reduction::max, x, {3, 2, 1}, boolean) == Bools{0, 1, 1});
  CHECK(run_reduce(Reduction::min, x, {3, 2, 1}, boolean) == Bools{0, 0, 1});
  CHECK(run_reduce(Reduction::max, Bools{}, {1, 0, 1}, boolean) == Bools{0});
  CHECK(run_reduce(Reduction::min, Bools{}, {1, 0, 1}, boolean) == Bools{1});
  CHECK_THROWS_WITH(reduce_kernel(Reduction::sum, boolean, {3, 2, 1}), mentions("Cast it"));
}

TEST_CASE("softmax agrees with a plain loop, on inputs whose exponentials overflow") {
  for_each_float_and_shape([]<class T>(AroundAxis shape) {
    const std::vector<T> x = uniform_values<T>(element_count(shape), 1000, 1010);
    std::vector<long double> plain;
    for (const T value : x) plain.push_back(std::exp(value - 1000.0L));
    const auto sums = reduce_naively(plain, shape, 0.0L, std::plus());
    std::vector<long double> logarithms;
    for (std::int64_t i = 0; i < std::ssize(x); ++i) {
      plain[i] /= sums[i / (shape.extent * shape.inner) * shape.inner + i % shape.inner];
      logarithms.push_back(std::log(plain[i]));
    }
    testing::for_each_simd_target([&] {
      require_near(run_softmax(false, x, shape), plain, 6);
      require_near(run_softmax(true, x, shape), logarithms, 4, 1);
    });
  });
}

TEST_CASE("softmax is exactly zero at -infinity, and NaN for a line that has nothing else") {
  for_each_float_and_target([]<class T>() {
    // Line i is finite at i alone; the last line is finite nowhere.
    constexpr std::int64_t n = 35;
    for (const bool rows : {true, false}) {
      std::vector<T> x(n * (n + 1), -INFINITY);
      std::vector<T> plain(x.size(), 0);
      std::vector<T> logarithms = x;
      for (std::int64_t i = 0; i < n; ++i) {
        const std::int64_t finite = i * (rows ? n : n + 1) + i;
        const std::int64_t lost = rows ? n * n + i : i * (n + 1) + n;
        x[finite] = -5;
        plain[finite] = 1;
        logarithms[finite] = 0;
        plain[lost] = logarithms[lost] = NAN;
      }
      const AroundAxis shape = rows ? AroundAxis{n + 1, n, 1} : AroundAxis{1, n, n + 1};
      require_same(run_softmax(false, x, shape), plain);
      require_same(run_softmax(true, x, shape), logarithms);
    }
  });
}

}  // namespace pullback::kernels::memory_bound
