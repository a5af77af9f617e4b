// A product of two dequantised operands, as ONNX's QDQ form writes it, is a product of bytes that
// is scaled afterwards.
#include "graph/op_names.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "passes/patterns/patterns.hpp"

namespace pullback::ops {
namespace {

// (codes - zero_point) * scale. Both are scalars, or for weights lists by output.
struct Quantized {
  Var codes, zero_point, scale;
};

Var bytes_behind(Var x) {
  const Node node = x.producer();
  return node.is(op::cast) && is_integer(node.input().dtype()) && size_of(node.input().dtype()) == 1
             ? node.input()
             : Var();
}

// The cast of a constant zero point has been folded.
Var as_zero_point(Var x, DType dtype) {
  if (x.rank() > 0) return {};
  if (const Var bytes = bytes_behind(x); bytes.exists())
    return bytes.dtype() == dtype ? bytes : Var();
  if (x.kind() != VarKind::constant || x.value().cast(dtype).item() != x.value().item()) return {};
  return x.graph().constant(x.value().cast(dtype));
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
std::optional<Quantized> quantized_data(Var x, int depth = 4) {
  const Node node = x.producer();
  if (depth > 0 && is_one_of(node, {op::reshape, op::permute}) && node.inputs().size() == 1) {
    std::optional<Quantized> inner = quantized_data(node.input(), depth - 1);
    if (inner) inner->codes = reapply(node, {inner->codes})[0];
    return inner;
  }
  if (!node.is(op::mul) || x.dtype() != float32 || node.input(1).rank() > 0) return {};
  const Node shift = node.input().producer();
  Quantized found{
      bytes_behind(shift.is(op::sub) ? shift.input() : node.input()), {}, node.input(1)};
  if (!found.codes.exists()) return {};
  if (!shift.is(op::sub)) return found;
  found.zero_point = as_zero_point(shift.input(1), found.codes.dtype());
  return found.zero_point.exists() ? std::optional(found) : std::nullopt;
}

// If there is a scale for each row, the rows must be the outputs.
std::optional<Quantized> quantized_weights(Var w, bool has_outputs_first) {
  const Node outer = w.producer();
  const Node node = outer.is(op::reshape) ? outer.input().producer() : outer;
  if (!node.is(op::dequantize) || node.integer("bits") != 8 || node.integer("block") != 0 ||
      node.input().rank() != 2 || node.input().dim(0) != w.dim(0) ||
      (node.input(1).rank() > 0 && !has_outputs_first))
    return {};
  const auto list = [&](Var x) { return x.exists() && x.rank() > 0 ? reshape(x, {w.dim(0)}) : x; };
  return Quantized{reshape(node.input(), w.shape()), list(node.input(2)), list(node.input(1))};
}

}  // namespace

Results recognize_integer_product(const Rewrite& op) {
  const bool is_conv = op.is(op::conv);
  if (is_conv ? conv_groups(op) != 1 : op.input(1).rank() != 2 || op.flag("transpose_a")) return {};
  const Var weights = op.input(1);
  const bool has_outputs_first = is_conv || op.flag("transpose_b");
  const std::optional<Quantized> w = quantized_weights(weights, has_outputs_first);
  if (!w) return {};
  // Longer sums could pass the range of int32.
  const Dim terms = has_outputs_first ? element_count(subshape(weights.shape(), 1, weights.rank()))
                                      : weights.dim(0);
  if (is_less(terms, 1 << 15) != Truth::yes) return {};
  const std::optional<Quantized> x = quantized_data(op.input());
  if (!x) return {};
  const auto by_output = [&](Var list) {
    return is_conv && list.rank() > 0 ? per_channel(op, list) : list;
  };
  const Var w_zero = !is_conv && w->zero_point.exists() && w->zero_point.rank() > 0
                         ? unsqueeze(w->zero_point, 1)
                         : w->zero_point;
  const Var sums = apply_op(is_conv ? "integer_conv" : "integer_matmul",
                            {x->codes, w->codes, x->zero_point, w_zero},
                            is_conv ? op.attrs() : Attrs{{"transpose_b", has_outputs_first}});
  const Var y = cast(sums, float32) * by_output(x->scale * w->scale);
  return {op.input(2).exists() ? y + by_output(op.input(2)) : y};
}

}  // namespace pullback::ops
