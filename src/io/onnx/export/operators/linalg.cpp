// Matrix products, and what elimination can do in a loop.
#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "ops/linalg/shared/linear_system.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "pullback/ops/control.hpp"

namespace pullback::onnx::exporting {
namespace {

Results export_matmul(const Call& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Var bias = op.input(2);
  const bool transpose_a = op.flag("transpose_a") && a.rank() > 1;
  const bool transpose_b = op.flag("transpose_b") && b.rank() > 1;
  if (a.rank() == 2 && b.rank() == 2 && is_floating(a.dtype()) &&
      (bias.exists() || transpose_a || transpose_b))
    return op.emit("Gemm", {a, b, bias}, {{"transA", transpose_a}, {"transB", transpose_b}});
  const Var product = op.emit(
      "MatMul", {transpose_a ? ops::transposed(a) : a, transpose_b ? ops::transposed(b) : b})[0];
  return {bias.exists() ? product + (b.rank() == 1 ? reshape(bias, Shape()) : bias) : product};
}

// Other forms are left to their expansions.
Results export_dequantize(const Call& op) {
  if (op.integer("bits") != 8 || op.integer("block") != 0 || op.input().rank() != 2 ||
      op.output().dtype() != float32)
    return {};
  const auto list = [](Var x) { return x.exists() && x.rank() > 0 ? squeeze(x, 1) : x; };
  return op.emit("DequantizeLinear", {op.input(), list(op.input(1)), list(op.input(2))},
                 {{"axis", std::int64_t{0}}});
}

Results export_integer_matmul(const Call& op) {
  const Var a_zero = op.input(2), b_zero = op.input(3);
  if (op.flag("transpose_b") || op.input(1).rank() != 2 || (a_zero.exists() && a_zero.rank() > 0) ||
      (b_zero.exists() && b_zero.rank() > 0))
    return {};
  return direct<"MatMulInteger">(op);
}

// Without a row of its own, a layer in float16 would be widened before it is expanded.
Results export_linear(const Call& op) { return op.op().expand(op); }

// Row or column k of each matrix, as a matrix; and the numbers of the rows, as a column.
Var row_at(Var x, Var k) { return gather(x, unsqueeze(k, 0), -2); }
Var column_at(Var x, Var k) { return gather(x, unsqueeze(k, 0), -1); }
Var row_numbers(Var x) { return unsqueeze(range(x.graph(), x.dim(-2)), 1); }

// Runs `step` on the state for each k below n.
Vars for_each_column(const Vars& start, const Dim& n,
                     const std::function<Vars(const Vars&, Var k)>& step) {
  const auto advance = [&](const Vars& state, const Vars& k) {
    Vars next = step(state, k[0]);
    for (std::size_t i = 0; i < next.size(); ++i) next[i] = reshape(next[i], state[i].shape());
    return ScanResult{next};
  };
  return scan(start, {range(start[0].graph(), n)}, advance).carry;
}

// Gaussian elimination with partial pivoting, on rows that may go on past the square. It gives the
// upper triangle, and the sign of the exchanges.
Vars eliminated(Var rows) {
  const Var numbers = row_numbers(rows);
  const Var signs = full(rows.graph(), rows.dtype(), ops::batch_and(rows, {1, 1}), 1);
  return for_each_column({rows, signs}, rows.dim(-2), [&](const Vars& state, Var k) -> Vars {
    // One more candidate, which never wins, keeps this valid for matrices without rows.
    const Var sizes = where(numbers < k, -1, abs(column_at(state[0], k)));
    const Var best = argmax(pad(sizes, {0, 1}, {.axes = -2, .value = -1}), {-2, true});
    const Var order = where(equal(numbers, k), best, where(equal(numbers, best), k, numbers));
    const Var x = reshape(take_along_axis(state[0], order, -2), rows.shape());
    const Var pivot = column_at(row_at(x, k), k);
    const Var factors = column_at(x, k) / where(equal(pivot, 0), 1, pivot);
    return {where(numbers > k, x - factors * row_at(x, k), x),
            where(equal(best, k), state[1], -state[1])};
  });
}

// Both operands of a system, as matrices with the batch of the solution.
std::pair<Var, Var> system_matrices(const Call& op) {
  const Var b = ops::as_system_matrix(op, op.input(1));
  const Dim n = op.input().dim(-1);
  Shape shape = op.output().shape();
  if (op.input(1).rank() == 1) shape.emplace_back(1);
  return {broadcast_to(op.input(), ops::with_extent(shape, std::ssize(shape) - 1, n)),
          broadcast_to(b, shape)};
}

Results export_solve(const Call& op) {
  const auto [a, b] = system_matrices(op);
  const Var rows = eliminated(concat({a, b}, -1))[0];
  const Dim& n = a.dim(-1);
  const Var x =
      triangular_solve(narrow(rows, -1, 0, n), narrow(rows, -1, n, b.dim(-1)), {.upper = true});
  return {ops::from_system_matrix(op, x)};
}

// Substitution: each step finishes one row of x, and takes it out of those that are left.
Results export_triangular_solve(const Call& op) {
  const auto [given, b] = system_matrices(op);
  const Var a = op.flag("transpose") ? ops::transposed(given) : given;
  const bool upwards = op.flag("upper") != op.flag("transpose");
  const Var numbers = row_numbers(b);
  const Vars x = for_each_column({b}, b.dim(-2), [&](const Vars& state, Var step) -> Vars {
    const Var k = upwards ? op.scalar(numbers.dim(0) - 1) - step : step;
    const Var column = column_at(a, k);
    const Var row =
        op.flag("unit_diagonal") ? row_at(state[0], k) : row_at(state[0], k) / row_at(column, k);
    const Var rest = where(upwards ? numbers < k : numbers > k, state[0] - column * row, state[0]);
    return {where(equal(numbers, k), row, rest)};
  });
  return {ops::from_system_matrix(op, x[0])};
}

// Each step finishes one column, and takes its outer product out of those to the right.
Results export_cholesky(const Call& op) {
  const Var a = ops::symmetric_part(op.input());
  const Var rows = row_numbers(a);
  const Var columns = ops::transposed(rows);
  return for_each_column({a}, a.dim(-1), [&](const Vars& state, Var k) -> Vars {
    const Var given = column_at(state[0], k);
    const Var column = where(rows < k, 0, given / sqrt(row_at(given, k)));
    const Var rest = where(columns > k, state[0] - column * ops::transposed(column), state[0]);
    return {where(equal(columns, k), column, rest)};
  });
}

// Numbers whose product is the determinant, along a last axis.
Var determinant_factors(Var a) {
  const Vars result = eliminated(a);
  return concat({diagonal(result[0]), squeeze(result[1], -1)}, -1);
}

// ONNX Runtime has Det for float32 matrices that have elements.
Results export_det(const Call& op) {
  const Var a = op.input();
  if (a.dtype() == float32 && element_count(a.shape()) != 0) return direct<"Det">(op);
  return {prod(determinant_factors(a), {-1})};
}

// Element [j][i] is the determinant of a with unit vector j as row i, which holds for singular
// matrices too.
Results export_adjugate(const Call& op) {
  const Var a = op.input();
  const Dim& n = a.dim(-1);
  const Var units = ops::identity_like(a);
  const Var is_replaced = reshape(cast(units, boolean), {n, n, 1});
  return {det(where(is_replaced, reshape(units, {n, 1, 1, n}), unsqueeze(a, {-4, -3})))};
}

Results export_slogdet(const Call& op) {
  const Var factors = determinant_factors(op.input());
  return {prod(sign(factors), {-1}), sum(log(abs(factors)), {-1})};
}

}  // namespace

Exporters linalg_exporters() {
  return {
      {"adjugate", export_adjugate, wide_floats},
      {"cholesky", export_cholesky, wide_floats},
      {"dequantize", export_dequantize},
      {"det", export_det, wide_floats},
      {"integer_matmul", export_integer_matmul},
      {"linear", export_linear},
      {"matmul", export_matmul, floats | wide_integers},
      {"slogdet", export_slogdet, wide_floats},
      {"solve", export_solve, wide_floats},
      {"triangular_solve", export_triangular_solve, wide_floats},
  };
}

}  // namespace pullback::onnx::exporting
