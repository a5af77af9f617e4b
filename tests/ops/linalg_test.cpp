// Failures, conventions, degenerate and larger matrices of the linalg family.
#include "pullback/ops/linalg.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "pullback/autodiff.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"
#include "support/run.hpp"

namespace linalg_edges {

using namespace pullback;
using namespace pullback::testing;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Matrices {
  Var matrix(const Ints& shape, const Numbers& values) {
    return graph.constant(tensor(shape, values, float64));
  }
  Graph graph;
};

TEST_CASE_METHOD(Matrices,
                 "a failed factorisation names the first bad matrix, and the next run works") {
  const Var a = graph.input("a", float32, {2, 3, 1, 1});
  const Var b = full(graph, float32, {1}, 1);
  Interpreter interpreter(graph);
  for (const auto& [y, problem] : {std::pair{solve(a, b), "singular"},
                                   {inverse(a), "singular"},
                                   {triangular_solve(a, b), "singular"},
                                   {cholesky(a), "not positive definite"}}) {
    CHECK_THROWS_WITH(interpreter.run(y, {{a, tensor({2, 3, 1, 1}, {1, 1, 1, 1, 0, 0})}}),
                      mentions(std::string("batch index [1, 1] is ") + problem));
    CHECK(interpreter.run(y, {{a, Tensor::full(float32, {2, 3, 1, 1}, 1)}}).to_vector<double>() ==
          Numbers(6, 1));
  }
}

TEST_CASE_METHOD(Matrices, "the gradient of a singular determinant is the cofactor matrix") {
  const Var a = matrix({3, 2, 2}, {1, 2, 2, 4, 0, 3, 0, 0, 0, 0, 0, 0});
  CHECK(numbers(det(a)) == Numbers{0, 0, 0});
  check_close(run(grad(det(a), a)), {3, 2, 2}, {4, -2, -2, 1, 0, 0, -3, 0, 0, 0, 0, 0});
  CHECK(numbers(slogdet(a).sign) == Numbers{0, 0, 0});
  CHECK(numbers(slogdet(a).log_abs) == Numbers{-inf, -inf, -inf});
}

TEST_CASE_METHOD(Matrices, "a determinant survives partial products that overflow") {
  const Var a = matrix({3, 3}, {1e200, 0, 0, 0, -1e200, 0, 0, 0, 1e-300});
  check_close(run(det(a)), {}, {-1e100}, 1e-14);
  check_close(run(slogdet(a * 1e100).log_abs), {}, {400 * std::numbers::ln10}, 1e-14);
  CHECK(numbers(det(matrix({0, 0}, {}))) == Numbers{1});
}

TEST_CASE_METHOD(Matrices, "of components of equal size, a vector's first is positive") {
  const Var a = matrix({2, 2}, {2, 1, 1, 2});
  const double h = std::sqrt(0.5);
  check_close(run(eigh(a).vectors), {2, 2}, {h, h, -h, h});
  check_close(run(svd(-a).u), {2, 2}, {h, h, h, -h});
  check_close(run(svd(-a).vh), {2, 2}, {-h, -h, -h, h});
  check_close(run(qr(matrix({2, 1}, {3, 4})).r), {1, 1}, {5});
}

TEST_CASE_METHOD(Matrices, "sums of repeated values, and pinv, have their gradients") {
  const Var a = matrix({2, 2}, {2, 0, 0, 2});
  check_close(run(grad(eigh(a).values, a)), {2, 2}, {1, 0, 0, 1});
  check_close(run(grad(svd(a).s, a)), {2, 2}, {1, 0, 0, 1});
  check_close(run(grad(pinv(a), a)), {2, 2}, Numbers(4, -0.25));
}

TEST_CASE_METHOD(Matrices,
                 "a matrix that is not finite gives NaN and spares the rest of its batch") {
  const Var a = matrix({3, 2, 2}, {1, nan, 0, 1, inf, 0, 0, 1, 3, 0, 0, 2});
  check_close(run(eigh(a).values), {3, 2}, {nan, nan, nan, nan, 2, 3});
  check_close(run(svd(a).s), {3, 2}, {nan, nan, nan, nan, 3, 2});
}

TEST_CASE_METHOD(Matrices, "least squares gives the shortest solution at the rank that rtol sets") {
  check_close(run(lstsq(matrix({2, 2}, {1, 1, 1, 1}), matrix({2}, {1, 3}))), {2}, {1, 1});
  const Var a = matrix({2, 2}, {1, 0, 0, 1e-3});
  check_close(run(lstsq(a, matrix({2}, {1, 1}), {.rtol = 0.01})), {2}, {1, 0});
  check_close(run(pinv(a, {.rtol = 1e-4})), {2, 2}, {1, 0, 0, 1000});
}

TEST_CASE_METHOD(Matrices,
                 "larger factors multiply back, with the same bits on any number of threads") {
  const DType dtype = GENERATE(float32, float64);
  const Var a = graph.input("a", dtype, {3, 70, 45});
  const Tensor value = Sampler().floats({3, 70, 45}, -1, 1).cast(dtype);
  const Var gram = matmul(a, a, {.transpose_a = true});
  const Var l = cholesky(gram);
  const auto [q, r] = qr(a);
  const auto [w, v] = eigh(gram);
  const auto [u, s, vh] = svd(a);
  const std::vector<Var> residuals = {
      matmul(q, r) - a,
      einsum("bik,bk,bkj->bij", {u, s, vh}) - a,
      einsum("bik,bk,bjk->bij", {v, w, v}) - gram,
      triangular_solve(l, gram) - r,
      triangular_solve(r, gram, {.upper = true, .transpose = true}) - r,
      matmul(gram, solve(gram, l)) - l,
      matmul(adjugate(v), v) * reshape(det(v), {3, 1, 1}) - matmul(pinv(a), a),
  };
  const std::vector<Tensor> serial =
      Interpreter(graph, {.threads = 1}).run(residuals, {{a, value}});
  for (const Tensor& residual : serial) {
    CHECK_THAT(
        difference(residual, Tensor(dtype, residual.shape()), dtype == float32 ? 2e-4 : 1e-12),
        Catch::Matchers::Equals(""));
  }
  for (const int threads : {2, 4})
    CHECK(Interpreter(graph, {.threads = threads}).run(residuals, {{a, value}}) == serial);
}

TEST_CASE_METHOD(Matrices, "products take their axes from their arguments") {
  const Var a = matrix({3, 2}, {1, 0, 0, 1, 0, 0});
  const Var b = matrix({3, 2}, {2, 3, 5, 7, 11, 13});
  CHECK(numbers(dot(a, b, 0)) == Numbers{2, 7});
  CHECK(numbers(cross(a, b, 0)) == Numbers{0, 13, -11, 0, 5, -3});
  CHECK(numbers(trace(b, -1)) == Numbers{18});
  CHECK(numbers(tensordot(a, b)) == Numbers{9});
  CHECK(numbers(tensordot(transpose(a), b, 1)) == Numbers{2, 3, 5, 7});
  CHECK(outer(a, b).shape() == Shape{6, 6});
  CHECK_THROWS_WITH(tensordot(a, b, 3), mentions("no 3 axes"));
}

TEST_CASE_METHOD(Matrices, "einsum multiplies in an order that avoids a huge intermediate") {
  // From the left, the first product would have 2^36 elements.
  const Var x = graph.input("x", float32, {1 << 18});
  const Var y = einsum("i,j,j->i", {x, x, x});
  CHECK(numbers(max(y), {{x, Tensor::full(float32, {1 << 18}, 1)}}) == Numbers{1 << 18});
}

}  // namespace linalg_edges
