#include "ops/linalg/shared/matrix_function.hpp"

#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops {
namespace {

Samples matrix_function_samples(Sampler& make) {
  Samples all = square_samples(make);
  // A repeated eigenvalue with one eigenvector, with two, and a complex pair.
  all.push_back({{Tensor::from<double>({3, 2, 2}, {2, 1, 0, 2, 1, 0, 0, 1, -1, 2, -2, -1})}});
  return all;
}

}  // namespace

OpDef matrix_function(OpDef op) {
  op.inputs = {{"a"}};
  op.domain = Domain::floating;
  op.axes = {Carried::leading};
  op.infer = [](const Inference& node) -> Types {
    square_order(node.input());
    return {like(node.input())};
  };
  op.samples = matrix_function_samples;
  return op;
}

// The gradient is the transposed derivative along dy'.
Var matrix_function_vjp(const Backward& op, const Operand& size) {
  const Var a = op.input();
  const Dim& n = a.dim(-1);
  const Var scale = magnitude(op.grad());
  const Var e = transposed(op.grad()) / scale * size;
  const Var blocks = concat({concat({a, e}, -1), concat({zeros_like(a), a}, -1)}, -2);
  const Var corner = narrow(narrow(reapply(op, {blocks})[0], -2, 0, n), -1, n, n);
  return transposed(corner) * scale / size;
}

}  // namespace pullback::ops
