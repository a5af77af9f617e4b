// What matrix products and convolutions take in from the ops around them.
#include <algorithm>
#include "core/dispatch.hpp"
#include "graph/frozen.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback::ops {

namespace {

// The axis of the weights along which `layer` makes this op's channels, if it is such a layer.
std::optional<std::int64_t> weight_axis(const Node& op, const Node& layer) {
  if (layer.is(op::conv) && layer.text("layout") == op.text("layout")) return 0;
  if (layer.is(op::matmul) && layer.input(1).rank() == 2 &&
      channel_axis(op) == op.input().rank() - 1) {
    return layer.flag("transpose_b") ? 0 : 1;
  }
  return {};
}

}  // namespace

Results absorb_transposition(const Rewrite& op) {
  for (const std::size_t side : {0U, 1U}) {
    std::optional<Ints> perm = permutation_of(op.input(side));
    if (!perm || perm->size() < 2) continue;
    std::iter_swap(perm->end() - 2, perm->end() - 1);
    if (!std::ranges::is_sorted(*perm)) continue;
    std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
    inputs[side] = inputs[side].producer().input();
    const char* const flag = side == 0 ? "transpose_a" : "transpose_b";
    return reapply(op, inputs, {{flag, !op.flag(flag)}});
  }
  return {};
}

Results absorb_product_bias(const Rewrite& op) {
  for (const std::size_t side : {0U, 1U}) {
    const Node product = op.input(side).producer();
    const Var other = op.input(1 - side);
    if (product.is(op::matmul) && !product.input(2).exists() && op.is_only_use(side) &&
        product.input(1).rank() > 1 && other.shape() == Shape{product.output().dim(-1)}) {
      return reapply(product, {product.input(0), product.input(1), other});
    }
  }
  return {};
}

Results gather_codes(const Rewrite& op) {
  const Node table = op.input().producer();
  if (!table.is(op::dequantize) || op.axis() == op.input().rank() - 1) return {};
  std::vector<Var> inputs(table.inputs().begin(), table.inputs().end());
  for (Var& each : inputs) each = each.rank() > 0 ? reapply(op, {each, op.input(1)})[0] : each;
  return reapply(table, inputs);
}

Results fold_scale_into_weights(const Rewrite& op) {
  const auto is_steady = [](Var x) { return !x.exists() || Access::data(x).is_invariant(); };
  for (const std::size_t side : {0U, 1U}) {
    const Node product = op.input(side).producer();
    const Var scale = op.input(1 - side);
    if (!product.is(op::matmul) || product.input(1).rank() != 2 || scale.rank() == 0 ||
        scale.dtype() != float32 || op.output().shape() != product.output().shape())
      continue;
    const Var w = product.input(1), bias = product.input(2);
    const Dim columns = product.output().dim(-1);
    if (scale.dim(-1) != columns || element_count(scale.shape()) != columns || is_fixed(w) ||
        !is_steady(w) || !is_steady(bias) || !is_steady(scale) || !op.is_only_use(side))
      continue;
    const Var factors = reshape(scale, {columns});
    return reapply(
        product, {product.input(0), w * along_axis(factors, product.flag("transpose_b") ? 0 : 1, 2),
                  bias.exists() ? bias * factors : bias});
  }
  return {};
}

Results fold_affine_into_weights(const Rewrite& op) {
  const Node layer = op.input().producer();
  const std::optional<std::int64_t> axis = weight_axis(op, layer);
  if (!axis || !op.is_only_use(0) || is_half(op.input().dtype())) return {};
  const Var scale = op.input(1);
  const Var weights = layer.input(1);
  const Var scaled = weights * along_axis(scale, *axis, weights.rank());
  const Var bias = layer.input(2).exists() ? scale * layer.input(2) + op.input(2) : op.input(2);
  return reapply(layer, {layer.input(), scaled, bias});
}

}  // namespace pullback::ops
