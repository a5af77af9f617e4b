// expm, logm, sqrtm and polar; derivatives of singular determinants; huge and tiny matrices.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "pullback/autodiff.hpp"
#include "pullback/gradcheck.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"
#include "support/run.hpp"

namespace matrix_functions {

using namespace pullback;
using namespace pullback::testing;

struct Functions {
  Var fed(const Tensor& value) {
    const Var x =
        graph.input("x" + std::to_string(feeds.size()), value.dtype(), to_shape(value.shape()));
    feeds.push_back({x, value});
    return x;
  }
  Var fed(const Ints& shape, const Numbers& values, DType dtype = float64) {
    return fed(tensor(shape, values, dtype));
  }
  Var along(Var y, Var a, Var direction) { return jvp({y}, {a}, {direction})[0]; }

  // Each element, relative to its own size.
  void check_each(Var y, const Numbers& expected, double tolerance) {
    const Numbers actual = numbers(y, feeds);
    REQUIRE(actual.size() == expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      CAPTURE(i, actual[i], expected[i]);
      CHECK(std::abs(actual[i] - expected[i]) <= tolerance * std::abs(expected[i]));
    }
  }
  void check_equal(Var y, Var expected, double tolerance) {
    CHECK(numbers(max(abs(y - expected)), feeds)[0] <=
          tolerance * numbers(max(abs(expected)), feeds)[0]);
  }

  Graph graph;
  Feeds feeds;
  Sampler sampler;
};

TEST_CASE_METHOD(Functions, "at a multiple of the identity, derivatives are those of the number") {
  const DType dtype = GENERATE(float32, float64);
  const Var a = fed({2, 2}, {4, 0, 0, 4}, dtype);
  const Var e = fed({2, 2}, {1, 2, -3, 0.5}, dtype);
  const double e4 = std::exp(4);
  for (const auto& [y, slopes] : {std::pair{sqrtm(a), Numbers{0.25, -1.0 / 32, 3.0 / 256}},
                                  {logm(a), Numbers{0.25, -1.0 / 16, 1.0 / 32}},
                                  {expm(a), Numbers{e4, e4, e4}}}) {
    Var derivative = y;
    Var power = e;
    for (const double slope : slopes) {
      derivative = along(derivative, a, e);
      check_equal(derivative, power * slope, dtype == float32 ? 1e-6 : 1e-14);
      power = matmul(power, e);
    }
  }
}

TEST_CASE_METHOD(Functions, "polar has derivatives to third order at repeated singular values") {
  const Var a = GENERATE(false, true) ? fed({3, 3}, {0, 2, 0, -2, 0, 0, 0, 0, 2})
                                      : fed({2, 3}, {0.6, 0.8, 0, 0, 0, 1});
  const auto [u, p] = polar(a);
  check_equal(matmul(u, p), a, 1e-15);
  const GradcheckReport report = gradcheck({u, p, grad(u * a * a, a)}, feeds, {.order = 2});
  INFO(to_string(report));
  CHECK(report.passed);
}

TEST_CASE_METHOD(Functions, "the functions invert one another on larger matrices, on any threads") {
  const DType dtype = GENERATE(float32, float64);
  const double tolerance = dtype == float32 ? 1e-5 : 1e-13;
  const Var x = fed(sampler.floats({3, 40, 40}, -0.5, 0.5).cast(dtype));
  for (const Var a : {x, (x + swap_axes(x, 1, 2)) / 2, triu(x), tril(x)}) {
    const Var y = expm(a);
    check_equal(logm(y), a, tolerance);
    check_equal(sqrtm(y), expm(a / 2), tolerance);
    check_equal(grad(logm(y), a, x), x, 10 * tolerance);
  }
  const std::vector<Var> all = {logm(expm(x)), grad(sqrtm(expm(x)), x), grad(adjugate(x), x)};
  CHECK(Interpreter(graph, {.threads = 1}).run(all, feeds) ==
        Interpreter(graph, {.threads = 3}).run(all, feeds));
}

TEST_CASE_METHOD(Functions, "rotations, shears and stiff matrices have their closed forms") {
  const Var turn = fed({2, 2}, {std::cos(3), -std::sin(3), std::sin(3), std::cos(3)});
  check_close(run(logm(turn), feeds), {2, 2}, {0, -3, 3, 0}, 1e-14);
  check_each(sqrtm(turn), {std::cos(1.5), -std::sin(1.5), std::sin(1.5), std::cos(1.5)}, 1e-14);
  check_each(expm(fed({2, 2}, {0, -100, 100, 0})),
             {std::cos(100), -std::sin(100), std::sin(100), std::cos(100)}, 1e-13);
  const Var shear = fed({2, 2}, {4, 0, 1e20, 4});
  check_each(sqrtm(shear), {2, 0, 2.5e19, 2}, 1e-15);
  check_each(logm(shear), {std::log(4), 0, 2.5e19, std::log(4)}, 1e-14);
  check_each(expm(shear), {std::exp(4), 0, 1e20 * std::exp(4), std::exp(4)}, 1e-14);
  check_each(expm(fed({2, 2}, {-1e12, 1, 0, 1})),
             {0, std::numbers::e / (1e12 + 1), 0, std::numbers::e}, 1e-13);
  const Var graded = fed({2, 2}, {1e-40, 0, 0, 1});
  check_each(logm(graded), {-40 * std::numbers::ln10, 0, 0, 0}, 1e-15);
  check_each(grad(sqrtm(graded), graded), {5e19, 1, 1, 0.5}, 1e-15);
  check_each(logm(fed({2, 2}, {1, 1e-12, -1e-12, 1})) * fed({2, 2}, {0, 1, 1, 0}),
             {0, 1e-12, -1e-12, 0}, 1e-15);
}

TEST_CASE_METHOD(Functions, "variables in very different units keep their accuracy") {
  const Var a = expm(fed(sampler.floats({4, 4}, -1, 1)));
  const Var units = fed({4}, {1e-6, 1e-2, 1e2, 1e6});
  const Var ratios = unsqueeze(units, 1) / units;
  for (const auto function : {sqrtm, logm, expm}) {
    const Var y = function(a * ratios) / ratios;
    check_equal(y, function(a), 1e-13);
    check_equal(grad(y, a), grad(function(a), a), 1e-12);
  }
}

TEST_CASE_METHOD(Functions, "a singular matrix has a square root, but no derivative of it") {
  const DType dtype = GENERATE(float32, float64);
  const Var x = fed(sampler.floats({6, 2}).cast(dtype));
  const Var covariance = matmul(x, x, {.transpose_b = true});
  const Var root = sqrtm(covariance);
  check_equal(matmul(root, root), covariance, dtype == float32 ? 1e-6 : 1e-14);
  const Var projection = fed({3, 3}, {0, 1, 1, 0, 1, 1, 0, 0, 0}, dtype);
  check_equal(sqrtm(projection), projection, 1e-14);
  for (const Var a : {projection, fed({2, 2}, {1, 2, 2, 4}, dtype), fed({1, 1}, {0}, dtype)}) {
    CHECK_THROWS_WITH(run(grad(sqrtm(a), a), feeds), mentions("sqrtm has no finite derivative"));
    CHECK_THROWS_WITH(run(logm(a), feeds), mentions("logm") && mentions("is singular"));
  }
}

TEST_CASE_METHOD(Functions,
                 "a matrix without a real principal value fails, and the cause is named") {
  const Var batch = fed({2, 2, 2}, {1, 0, 0, 1, 1, 2, 3, 1});
  const Var half_turn = fed({2, 2}, {-1, -1e-16, 1e-16, -1});
  for (const auto function : {sqrtm, logm}) {
    CHECK_THROWS_WITH(run(function(batch), feeds), mentions("[1] has a negative eigenvalue"));
    CHECK_THROWS_WITH(run(function(half_turn), feeds), mentions("negative eigenvalue"));
  }
  const Var nilpotent = fed({2, 2}, {0, 1, 0, 0});
  CHECK_THROWS_WITH(run(sqrtm(nilpotent), feeds), mentions("too few eigenvectors"));
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Var broken = fed({2, 1, 1}, {nan, 1});
  check_close(run(logm(expm(sqrtm(broken))), feeds), {2, 1, 1}, {nan, 1});
}

TEST_CASE_METHOD(Functions, "the Hessian of a singular determinant is that of the polynomial") {
  const DType dtype = GENERATE(float32, float64);
  for (const Numbers& values : {Numbers{0.1, 0.3, 0.7, 2.1}, {1, 2, 2, 4}, {0, 0, 0, 0}}) {
    const Var a = fed({2, 2}, values, dtype);
    check_close(run(sum(hessian(det(a), a), {{2, 3}}), feeds), {2, 2}, {1, -1, -1, 1});
    check_close(run(along(grad(det(a), a), a, {}), feeds), {2, 2}, {1, -1, -1, 1});
  }
}

// Leibniz's sum over permutations, for matrices of order 4.
Var polynomial_det(Var a) {
  Numbers signs(256);
  Ints order = {0, 1, 2, 3};
  do {
    double sign = 1;
    for (std::size_t j = 0; j < 4; ++j) {
      for (std::size_t i = 0; i < j; ++i) sign = order[i] < order[j] ? sign : -sign;
    }
    signs[64 * order[0] + 16 * order[1] + 4 * order[2] + order[3]] = sign;
  } while (std::ranges::next_permutation(order).found);
  Var total = a.graph().constant(tensor({4, 4, 4, 4}, signs, float64));
  for (const Var row : unstack(reverse(a, 0))) total = matmul(total, row);
  return total;
}

TEST_CASE_METHOD(Functions, "det has the derivatives of its polynomial at every rank and order") {
  const std::int64_t rank = GENERATE(0, 1, 2, 3, 4);
  const Var product = matmul(fed(sampler.floats({4, rank})), fed(sampler.floats({rank, 4})));
  // A tiny first column is what row pivoting alone does not see through.
  const Var a = product * fed({4}, {GENERATE(1.0, 1e-9), 1, 1, 1});
  Var actual = det(a);
  Var expected = polynomial_det(a);
  for (int order = 1; order <= 4; ++order) {
    const Var direction = fed(sampler.floats({4, 4}));
    actual = grad(actual, a) * direction;
    expected = grad(expected, a) * direction;
    CAPTURE(rank, order);
    check_close(Interpreter(graph).run(actual, feeds), {4, 4},
                Interpreter(graph, {.optimize = false}).run(expected, feeds).to_vector<double>(),
                1e-12);
  }
}

TEST_CASE_METHOD(Functions, "cofactors of very different sizes are all right") {
  const Var a = fed({3, 3}, {1e30, 0, 0, 0, 1e-30, 0, 0, 0, 1e-5}, float32);
  check_each(adjugate(a), {1e-35, 0, 0, 0, 1e25, 0, 0, 0, 1}, 1e-6);
  const Var b = fed({2, 2}, {1e200, 0, 0, 1e-200});
  check_each(hvp(det(b), {b}, {Var()})[0], {1, -1, -1, 1}, 1e-15);
  const Var c = fed({4}, {1e200, 1e200, 1e-200, 1e-200});
  check_each(diagonal(adjugate(diag(c))), {1e-200, 1e-200, 1e200, 1e200}, 1e-15);
}

TEST_CASE_METHOD(Functions, "results that the dtype can hold survive huge and tiny elements") {
  const auto [dtype, exponent] = GENERATE(std::pair{float32, 127}, std::pair{float32, -135},
                                          std::pair{float64, 1023}, std::pair{float64, -1030});
  const double x = std::ldexp(1.25, exponent);
  const double tolerance = dtype == float32 ? 1e-6 : 1e-14;
  const Var a = fed({2, 2}, {x, x, -x, x}, dtype);
  const Var b = fed({2}, {x, x / 2}, dtype);
  CAPTURE(exponent);
  check_each(slogdet(a).log_abs, {2 * std::log(x) + std::numbers::ln2}, tolerance);
  check_each(solve(a, b), {0.25, 0.75}, tolerance);
  check_each(lstsq(a, b), {0.25, 0.75}, tolerance);
  const double h = std::sqrt(0.5);
  check_each(qr(a).q, {h, h, -h, h}, tolerance);
  check_each(polar(a).u, {h, h, -h, h}, tolerance);
  if (exponent < 0) return;
  check_each(diagonal(qr(a).r), {x / h, x / h}, tolerance);
  check_each(det(fed({2, 2}, {x, x, -0.25, 0.25}, dtype)), {x / 2}, tolerance);
  check_each(pinv(fed({2, 2}, {x, x, x, x}, dtype)), Numbers(4, 0.25 / x), 10 * tolerance);
}

TEST_CASE_METHOD(Functions, "the gradient of least squares survives a tiny system") {
  const Var a = fed({2, 1}, {1e-25, 1e-25}, float32);
  const Var b = fed({2}, {1e-25, 4e-25}, float32);
  check_each(grad(lstsq(a, b), a), {-2e25, -0.5e25}, 1e-5);
  check_each(grad(matmul(pinv(a), b), a), {-2e25, -0.5e25}, 1e-5);
}

}  // namespace matrix_functions
