// Ops that give the same elements another shape, repeat them or join them.
#include <algorithm>

#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx::exporting {
namespace {

Results export_reshape(const Call& op) {
  const Var x = op.input();
  if (!ops::setting_dims(op, "shape"))
    return op.emit("Reshape", {x, op.setting("shape")}, {{"allowzero", 1}});
  Shape shape = op.output().shape();
  if (shape == x.shape()) return {x};
  // A sole symbol among positive numbers is "the rest", which needs no arithmetic.
  const auto is_open = [](const Dim& extent) { return !extent.is_constant() || extent == 0; };
  const auto open = std::ranges::count_if(shape, is_open);
  if (open == 1 && !is_concrete(shape)) *std::ranges::find_if(shape, is_open) = -1;
  const bool may_be_zero = std::ranges::any_of(shape, is_open);
  return op.emit("Reshape", {x, op.list(shape)}, {{"allowzero", may_be_zero}});
}

// Without axes, Squeeze would drop all that it can.
template <OperatorName Name>
Results export_axes_of_one(const Call& op) {
  if (op.input().rank() == op.output().rank()) return {op.input()};
  return op.emit(Name.text, {op.input(), op.setting("axes")});
}

Results export_broadcast_to(const Call& op) {
  const Shape& shape = op.dims("shape");
  if (op.input().shape() == shape) return {op.input()};
  return op.emit("Expand", {op.input(), op.list(shape)});
}

Results export_expand(const Call& op) {
  if (ops::setting_dims(op, "shape")) return {};
  return op.emit("Expand", {op.input(), op.setting("shape")});
}

Results export_split(const Call& op) {
  Shape sizes;
  for (const Var part : op.outputs()) sizes.push_back(part.dim(op.axis()));
  if (!is_concrete(sizes)) return {};
  return op.emit("Split", {op.input(), op.list(sizes)}, {{"axis", op.axis()}});
}

Results export_as_input(const Call& op) { return {op.input()}; }

// A check with a reason guards the meaning of a result, so a failed one reads an index that is out
// of range, which runtimes refuse.
Results export_check_finite(const Call& op) {
  const Var x = op.input();
  if (!op.has("reason")) return {x};
  const Var one = op.graph().constant(Tensor::full(x.dtype(), {1}, 1));
  return {x * gather(one, cast(~all(is_finite(x)), int64))};
}

Results export_stop_gradient(const Call& op) {
  if (!is_floating(op.input().dtype())) return {op.input()};
  return op.emit("Identity", {op.input()}, {{std::string(stop_gradient_key), std::monostate()}});
}

}  // namespace

Exporters shape_exporters() {
  return {
      {"broadcast_to", export_broadcast_to, ~only(bfloat16)},
      {"check_finite", export_check_finite},
      {"concat", direct_on_axis<"Concat">},
      {"expand", export_expand, ~only(bfloat16)},
      {"barrier", export_as_input},
      {"identity", export_as_input},
      {"reshape", export_reshape},
      {"split", export_split},
      {"squeeze", export_axes_of_one<"Squeeze">},
      {"stop_gradient", export_stop_gradient},
      {"unsqueeze", export_axes_of_one<"Unsqueeze">},
  };
}

}  // namespace pullback::onnx::exporting
