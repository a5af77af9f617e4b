// NaN, infinities, signed zeros and 64-bit integers, through rewrites and vector loops.
#include <cmath>
#include <limits>

#include "pullback/pullback.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

namespace pullback::testing::special_values_test {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

TEST_CASE("elementary functions are right beyond the range of their polynomials, in every lane") {
  constexpr std::int64_t lanes = 19;
  Graph graph;
  const Var x = graph.input("x", float32, {lanes});
  const auto check = [&](Var y, double argument, double expected) {
    CAPTURE(y, argument);
    check_close(run(y, {{x, Tensor::full(float32, {lanes}, argument)}}), {lanes},
                Numbers(lanes, expected));
  };
  for_each_simd_target([&] {
    check(exp(x), nan, nan);
    check(exp(x), 1e6, inf);
    check(log(x), 0, -inf);
    check(log(x), -1, nan);
    check(log(x), inf, inf);
    check(log(x), 1e-42F, std::log(double{1e-42F}));
    check(sin(x), inf, nan);
    check(maximum(x, 1), nan, nan);
    check(maximum(1, x), nan, nan);
  });
}

TEST_CASE("a constant power is C's pow over the whole range, with its zeros and infinities") {
  Numbers bases = {nan, 0.0, -0.0, inf, -inf};
  for (int twice = -298; twice < 256; ++twice) {
    const auto size = static_cast<float>(std::exp2(twice / 2.0 + 0.1));
    bases.insert(bases.end(), {size, -size});
  }
  for (const double exponent : {0.5, -0.5, 0.0, 1.0, 2.0, 3.0, 8.0, -1.0, -2.0, -7.0, -8.0, 2.5}) {
    Graph graph;
    const Var x = graph.input("x", float32, {std::ssize(bases)});
    const Numbers powers = numbers(pow(x, exponent), {{x, tensor({std::ssize(bases)}, bases)}});
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < bases.size(); ++i) {
      const auto exact = static_cast<float>(std::pow(static_cast<long double>(bases[i]), exponent));
      const double ulp = std::nextafter(std::abs(exact), HUGE_VALF) - std::abs(exact);
      const bool is_near = powers[i] == exact ||
                           std::abs(powers[i] - exact) <= std::ceil(2 * std::abs(exponent)) * ulp;
      const bool is_right = std::isnan(exact)
                                ? std::isnan(powers[i])
                                : is_near && std::signbit(powers[i]) == std::signbit(exact);
      wrong += is_right ? 0 : 1;
    }
    CAPTURE(exponent);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a high power in half precision is rounded once") {
  Graph graph;
  const Var x = graph.input("x", bfloat16, {2});
  CHECK(Interpreter(graph).run(pow(x, 8), {{x, tensor({2}, {1.0625, 1.4375}, bfloat16)}}) ==
        tensor({2}, {std::pow(1.0625, 8), std::pow(1.4375, 8)}, bfloat16));
}

TEST_CASE("no rewrite takes a zero for nothing, or one zero for the other") {
  Graph graph;
  const Var x = graph.input("x", float32, {3});
  const Feeds feeds = {{x, tensor({3}, {-0.0, inf, 1})}};
  check_close(run(x * 0, feeds), {3}, {0, nan, 0});
  check_close(run(sub(x, x), feeds), {3}, {0, nan, 0});
  check_close(run(div(x, x), feeds), {3}, {nan, nan, 1});
  check_close(run(1 / (x + 0), feeds), {3}, {inf, 0, 1});
  check_close(run(1 / (x * 1), feeds), {3}, {-inf, 0, 1});
  check_close(run(1 / (x * 0.0) - 1 / (x * -0.0), feeds), {3}, {-inf, nan, inf});
}

TEST_CASE("ops tell apart 64-bit integers that a double does not") {
  constexpr std::int64_t n = (std::int64_t{1} << 60) + 1;
  const DType dtype = GENERATE(int64, uint64);
  Graph graph;
  const Var x = graph.input("x", dtype, {4});
  const Feeds feeds = {{x, Tensor::from<std::int64_t>({4}, {n, n + 2, n + 1, n + 1}).cast(dtype)}};
  const auto exactly = [&](Var y) { return run(y, feeds).to_vector<std::int64_t>(); };
  const auto number = [&](std::int64_t value) {
    return graph.constant(Tensor::scalar(value).cast(dtype));
  };
  const Var image = reshape(x, {1, 1, 4});
  const MaxPoolResult pooled = max_pool_with_indices(image, {.kernel = {2}});
  CHECK(exactly(pooled.values) == Ints{n + 2, n + 1});
  CHECK(exactly(pooled.indices) == Ints{1, 2});
  CHECK(exactly(max_unpool(pooled.values, pooled.indices, {.size = {4}})) ==
        Ints{0, n + 2, n + 1, 0});
  CHECK(exactly(global_max_pool(image)) == Ints{n + 2});
  CHECK(exactly(maxout(x, {.axis = 0})) == Ints{n + 2, n + 1});
  CHECK(exactly(stack({max(x), min(x), sum(x), dot(x, ones_like(x))})) ==
        Ints{n + 2, n, 4 * n + 4, 4 * n + 4});
  CHECK(exactly(argmax(x)) == Ints{1});
  CHECK(exactly(cumsum(x)) == Ints{n, 2 * n + 2, 3 * n + 3, 4 * n + 4});
  CHECK(exactly(unique(x).values) == Ints{n, n + 1, n + 2});
  CHECK(exactly(searchsorted(sort(x), x)) == Ints{0, 3, 1, 1});
  CHECK(exactly(segment_max(x, zeros_like(x))) == Ints{n + 2});
  CHECK(exactly(clip(x, n + 1, n + 1)) == Ints(4, n + 1));
  CHECK(exactly(equal(x, n)) == Ints{1, 0, 0, 0});
  CHECK(exactly(floor_divide(round(x), 1) - n) == Ints{0, 2, 1, 1});
  CHECK(exactly(pad(x, {1, -4}, {.fill = number(n)})) == Ints{n});
  const Var start = graph.state("start", Tensor::scalar(n).cast(dtype));
  graph.freeze(start);
  CHECK(exactly(range(start, number(n + 2), number(1))) == Ints{n, n + 1});
}

}  // namespace pullback::testing::special_values_test
