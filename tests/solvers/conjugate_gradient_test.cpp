#include <cmath>

#include "solvers/derivatives.hpp"

namespace conjugate_gradient_test {

using namespace pullback;
using namespace pullback::testing;

Var by_iteration(Var a, Var b, const ConjugateGradientOptions& options = {}) {
  return conjugate_gradient([&](Var v) { return matmul(a, v); }, b, options);
}

TEST_CASE("conjugate_gradient has the derivatives of solve") {
  const DType dtype = GENERATE(float32, float64);
  Graph graph;
  const Var m = graph.input("m", dtype, {"n", "n"});
  const Var a = matmul(m, transpose(m)) + eye(graph, m.dim(0), {.dtype = dtype});
  const Var b = sum(sin(m), 0);
  check_like(by_iteration(a, b), solve(a, b), m, {{m, Sampler().floats({4, 4}, -1, 1).cast(dtype)}},
             dtype == float64 ? 1e-9 : 1e-3);
}

TEST_CASE("a matrix that is only nearly symmetric gets its true gradient") {
  Graph graph;
  const Var a = graph.input("a", float64, {2, 2});
  const Var b = graph.constant(tensor({2}, {1, 2}, float64));
  check_like(by_iteration(a, b), solve(a, b), a, {{a, tensor({2, 2}, {3, 1.01, 1, 2}, float64)}},
             1e-10, false);
}

TEST_CASE("conjugate_gradient takes a right side of any size, zero included") {
  Graph graph;
  const Var b = graph.input("b", float32, {2});
  const Var x = by_iteration(graph.constant(tensor({2, 2}, {2, 1, 1, 2})), b);
  for (const double size : {1e-30, 1e30}) {
    const Numbers found = solved(x, {{b, tensor({2}, {3 * size, 0})}}).to_vector<double>();
    CHECK(found[0] / size == Approx(2));
    CHECK(found[1] / size == Approx(-1));
  }
  const Feeds zero = {{b, Tensor(float32, {2})}};
  check_close(solved(stack({x, grad(x, b)}), zero), {2, 2}, {0, 0, 1.0 / 3, 1.0 / 3});
}

TEST_CASE("a preconditioner saves iterations, in the derivatives too") {
  Graph graph;
  const Var d = graph.input("d", float64, {4});
  const Feeds feeds = {{d, tensor({4}, {1, 10, 100, 1000}, float64)}};
  const auto inverse_of = [&](const ConjugateGradientOptions& options) {
    return conjugate_gradient([&](Var v) { return d * v; }, ones_like(d), options);
  };
  check_like(inverse_of({.max_iterations = 1, .preconditioner = [&](Var r) { return r / d; }}),
             1 / d, d, feeds, 1e-12, false);
  CHECK_THROWS_WITH(solved(inverse_of({.max_iterations = 1}), feeds),
                    mentions("after 1 iterations"));
}

TEST_CASE("a system that is not solved is an error with the residual, in a derivative too") {
  Graph graph;
  const Var d = graph.input("d", float64, {2});
  const Var b = graph.input("b", float64, {2});
  const auto at = [&](const Numbers& diagonal, const Numbers& right) {
    return Feeds{{d, tensor({2}, diagonal, float64)}, {b, tensor({2}, right, float64)}};
  };
  const Var x = conjugate_gradient([&](Var v) { return d * v; }, b);
  CHECK_THROWS_WITH(solved(x, at({1, 0}, {1, 1})), mentions("residual"));
  CHECK_THROWS_WITH(solved(x, at({1, 1}, {1, NAN})), mentions("nan"));
  check_close(solved(x, at({2, 0}, {1, 0})), {2}, {0.5, 0});
  CHECK_THROWS_WITH(solved(grad(x, b), at({2, 0}, {1, 0})), mentions("residual"));
  const Var affine = conjugate_gradient([&](Var v) { return d * v + 0.01; }, b);
  CHECK_THROWS_WITH(solved(affine, at({1, 1}, {1, 1})), mentions("must be linear"));
}

TEST_CASE("conjugate_gradient takes a Newton step from products with the Hessian") {
  Graph graph;
  const Var x = graph.input("x", float64, {3});
  const Var y = sum(cosh(x)) + square(sum(x));
  const Var step = conjugate_gradient([&](Var v) { return hvp(y, {x}, {v})[0]; }, grad(y, x));
  check_like(step, solve(hessian(y, x), grad(y, x)), x, {{x, tensor({3}, {1, -2, 0.5}, float64)}},
             1e-10, false);
}

}  // namespace conjugate_gradient_test
