// Edge values of the math and logic families.
#include "pullback/ops/math.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "pullback/autodiff.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/ops/shape.hpp"
#include "support/run.hpp"

namespace math_edges {

using namespace pullback;
using namespace pullback::testing;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Lists {
  Var list(const Numbers& values, DType dtype = float64) {
    return graph.constant(tensor({std::ssize(values)}, values, dtype));
  }
  Graph graph;
};

TEST_CASE_METHOD(Lists, "floor and truncating division round in different directions") {
  const Var a = list({1, 2, -3}, int32);
  const Var b = list({-2, 1, 2}, int32);
  CHECK(numbers(floor_divide(a, b)) == Numbers{-1, 2, -2});
  CHECK(numbers(mod(a, b)) == Numbers{-1, 0, 1});
  CHECK(numbers(truncate_divide(a, b)) == Numbers{0, 2, -1});
  CHECK(numbers(fmod(a, b)) == Numbers{1, 0, -1});
}

TEST_CASE("integer division by 0 and of the lowest value by -1 raises no signal") {
  for (const auto& [dtype, lowest] : {std::pair{int32, -0x1p31}, {int64, -0x1p63}}) {
    Graph graph;
    const Var a = graph.input("a", dtype, {2});
    const Var b = graph.input("b", dtype, {2});
    const Feeds feeds = {{a, tensor({2}, {7, lowest}, dtype)}, {b, tensor({2}, {0, -1}, dtype)}};
    CHECK(numbers(floor_divide(a, b), feeds) == Numbers{0, lowest});
    CHECK(numbers(truncate_divide(a, b), feeds) == Numbers{0, lowest});
    CHECK(numbers(mod(a, b), feeds) == Numbers{0, 0});
    CHECK(numbers(fmod(a, b), feeds) == Numbers{0, 0});
  }
}

TEST_CASE_METHOD(Lists, "ties share the gradient of maximum and minimum, but not of clip") {
  const Var a = list({1});
  const Var b = list({1});
  for (const Var x : {a, b}) {
    CHECK(numbers(grad(maximum(a, b), x)) == Numbers{0.5});
    CHECK(numbers(grad(minimum(a, b), x)) == Numbers{0.5});
  }
  CHECK(numbers(grad(clip(a, b, 2), a)) == Numbers{1});
  CHECK(numbers(grad(clip(a, Var(), b), b)) == Numbers{0});
}

TEST_CASE_METHOD(Lists, "kinks at the origin have a zero gradient") {
  const Var x = list({0});
  for (const Var y : {abs(x), hypot(x, 0), atan2(x, 0), copysign(x, -1), xlogy(0, x)}) {
    CHECK(numbers(grad(y, x)) == Numbers{0});
  }
}

TEST_CASE_METHOD(Lists, "whole powers have every derivative at 0 and below") {
  const Var x = list({-2, 0, 3});
  Var y = pow(x, 3);
  for (const Numbers& expected :
       {Numbers{12, 0, 27}, {-12, 0, 18}, {6, 6, 6}, {0, 0, 0}, {0, 0, 0}}) {
    y = grad(y, x);
    check_close(run(y), {3}, expected, 1e-14);
  }
}

TEST_CASE("small constant powers become products and square roots") {
  for (const double exponent : {0.0, 1.0, 2.0, 7.0, -2.0, 0.5, -0.5, -1.5, -13.0, 2.25}) {
    Graph graph;
    const Var x = graph.input("x", float64, {2});
    graph.set_outputs({pow(x, exponent)});
    check_close(run(graph.outputs()[0], {{x, tensor({2}, {0.3, 5}, float64)}}), {2},
                {std::pow(0.3, exponent), std::pow(5, exponent)}, 1e-14);
    const std::string plan = Interpreter(graph).prepare({{x}, {}, graph.outputs()}).describe();
    CHECK((plan.find("pow(") != std::string::npos) == (exponent == 2.25));
  }
}

TEST_CASE_METHOD(Lists, "logaddexp is smooth at a tie and finite at the extremes") {
  const Var a = list({3, 1000, -inf, -inf});
  const Var da = grad(logaddexp(a, list({3, -1000, 0, -inf})), a);
  check_close(run(da), {4}, {0.5, 1, 0, 0.5});
  check_close(run(grad(da, a)), {4}, {0.25, 0, 0, 0});
}

TEST_CASE_METHOD(Lists, "lgamma has derivatives of any order") {
  const Var x = list({1});
  const double pi = std::numbers::pi;
  const double apery = 1.2020569031595943;
  Var y = lgamma(x);
  for (const double expected :
       {-std::numbers::egamma, pi * pi / 6, -2 * apery, std::pow(pi, 4) / 15}) {
    y = grad(y, x);
    check_close(run(y), {1}, {expected}, 1e-14);
  }
}

TEST_CASE_METHOD(Lists, "polygamma is defined at its poles and limits") {
  const Var x = list({0, -0.0, -3, inf, -inf, nan});
  check_close(run(digamma(x)), {6}, {-inf, inf, nan, inf, nan, nan});
  check_close(run(polygamma(1, x)), {6}, {inf, inf, inf, 0, nan, nan});
  check_close(run(polygamma(-1, list({2}))), {1}, {nan});
}

TEST_CASE_METHOD(Lists, "nan_to_num uses the limits of the dtype unless told otherwise") {
  const Var x = list({nan, inf, -inf, 2}, float16);
  CHECK(numbers(nan_to_num(x)) == Numbers{0, 65504, -65504, 2});
  CHECK(numbers(nan_to_num(x, {.nan = 1, .posinf = 3, .neginf = -4})) == Numbers{1, 3, -4, 2});
}

TEST_CASE_METHOD(Lists, "operators compare elements and combine masks") {
  const Var x = list({1, 2, 3, nan});
  CHECK(numbers((x > 1) & (x <= 2)) == Numbers{0, 1, 0, 0});
  CHECK(numbers((x >= 3) | (x < 2)) == Numbers{1, 0, 1, 0});
  CHECK(numbers(~is_nan(x) ^ (x > 2)) == Numbers{1, 1, 0, 0});
  CHECK(numbers(is_close(x, 2, {.rtol = 0, .atol = 1})) == Numbers{1, 1, 1, 0});
  CHECK(numbers(is_close(x, x, {.equal_nan = true})) == Numbers{1, 1, 1, 1});
}

TEST_CASE_METHOD(Lists, "shifts of 64-bit integers are defined for any count") {
  const Var counts = list({-1, 63, 64, 1000}, int64);
  CHECK(numbers(left_shift(1, counts)) == Numbers{0, -0x1p63, 0, 0});
  CHECK(numbers(right_shift(-8, counts)) == Numbers{-1, -1, -1, -1});
  CHECK(numbers(rotate_right(1, counts)) == Numbers{2, 2, 1, 0x1p24});
}

TEST_CASE("integer arithmetic on an extent stays symbolic") {
  Graph graph;
  const Var n = shape_of(graph.input("x", float32, {"n"}));
  const Var shifted = n - 3;
  for (const Var y :
       {floor_divide(shifted, -2), truncate_divide(shifted, 2), truncate_divide(shifted, -2),
        mod(shifted, 4), fmod(shifted, 2), abs(shifted), sign(shifted), pow(shifted, 3),
        clip(shifted, -1, 1), left_shift(shifted, 2), right_shift(shifted, 1), ~shifted}) {
    INFO(y.name());
    REQUIRE(y.type().contents);
    for (const std::int64_t extent : {0, 3, 8}) {
      const Tensor computed = run(y, {{graph["x"], Tensor(float32, {extent})}});
      CHECK(y.type().contents->front().substitute({{"n", extent}}) ==
            computed.item<std::int64_t>());
    }
  }
  CHECK(truncate_divide(4 * n, 2).type().contents == Shape{"2*n"});
}

TEST_CASE("bitcast keeps the bits and changes the dtype") {
  Graph graph;
  CHECK(run(bitcast(graph.constant(tensor({2}, {1, -2})), uint32)) ==
        Tensor::from<std::uint32_t>({2}, {0x3f800000, 0xc0000000}));
}

}  // namespace math_edges
