// Matrix products and determinants.
#include "io/onnx/import/converter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::onnx {
namespace {

Results convert_gemm(Call& call) {
  const Var a = call.input(0);
  const Var b = call.input(1);
  if ((a.rank() != 2 && call.opset() < 29) || b.rank() != 2)
    fail("A and B must be matrices, not {} and {}.", a, b);
  const double alpha = call.number("alpha", 1);
  const double beta = call.number("beta", 1);
  MatmulOptions options{call.flag("transA") && a.rank() > 1, call.flag("transB")};
  const auto scaled = [](Var x, double factor) { return factor == 1 ? x : x * factor; };
  const Var c = call.optional_input(2);
  if (!c.exists() || beta == 0) return {cast(scaled(matmul(a, b, options), alpha), a.dtype())};
  if (alpha == 1 && c.shape() == Shape{b.dim(options.transpose_b ? 0 : 1)}) {
    options.bias = scaled(c, beta);
    return {cast(matmul(a, b, options), a.dtype())};
  }
  const Var product = scaled(matmul(a, b, options), alpha);
  if (!ops::may_broadcast_to(c.shape(), product.shape()))
    fail("C is {}, which does not broadcast to {}.", c, product);
  return {cast(product + scaled(c, beta), a.dtype())};
}

}  // namespace

Converters product_converters() {
  return {
      {"Det", [](Call& call) { return Results{det(call.input())}; }},
      {"Einsum", [](Call& call) { return Results{einsum(call.text("equation"), call.inputs())}; }},
      {"Gemm", convert_gemm},
      {"MatMul", [](Call& call) { return Results{matmul(call.input(0), call.input(1))}; }},
  };
}

}  // namespace pullback::onnx
