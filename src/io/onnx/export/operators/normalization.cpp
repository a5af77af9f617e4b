// Normalisations, where ONNX has the same. The others are left to their expansions.
#include "io/onnx/export/exporter.hpp"
#include "io/onnx/export/operators/window.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"

namespace pullback::onnx::exporting {
namespace {

Attributes epsilon_attribute(const Call& op) { return {{"epsilon", op.number("epsilon")}}; }

// x, then the scale and the bias, which ONNX requires.
std::vector<Var> with_scale_and_bias(const Call& op, const Shape& shape) {
  std::vector<Var> inputs = {op.input()};
  for (const double absent : {1.0, 0.0}) {
    const Var given = op.input(inputs.size());
    inputs.push_back(given.exists() ? given : full(op.graph(), op.input().dtype(), shape, absent));
  }
  return inputs;
}

// These take their statistics in float32, and have none for an axis without elements.
bool suits_normalization(Var x, const Dim& extent) {
  return x.dtype() != float64 && is_less(0, extent) == Truth::yes;
}

Results export_batch_norm(const Call& op) {
  if (op.outputs().size() > 1 || !op.fits_attribute(op.number("epsilon"))) return {};
  if (Results permuted = as_channels_first(op); !permuted.empty()) return permuted;
  Attributes attributes = epsilon_attribute(op);
  attributes["momentum"] = op.number("momentum");
  if (op.flag("unbiased")) attributes.emplace(unbiased_key, std::monostate());
  return op.emit("BatchNormalization", {op.inputs().begin(), op.inputs().end()}, attributes);
}

Results export_layer_norm(const Call& op) {
  const Var x = op.input();
  const Shape normalized = ops::subshape(x.shape(), op.axis(), x.rank());
  const std::vector<Var> inputs = with_scale_and_bias(op, normalized);
  if (!suits_normalization(x, element_count(normalized)) || inputs[1].shape() != normalized ||
      inputs[2].shape() != normalized)
    return {};
  Attributes attributes = epsilon_attribute(op);
  attributes["axis"] = op.axis();
  return op.emit("LayerNormalization", {x, inputs[1], op.input(2)}, attributes);
}

Results channel_normalization(const Call& op, std::string type, Attributes attributes) {
  const Var x = op.input();
  if (!suits_normalization(x, x.dim(ops::channel_axis(op))) || x.rank() < 3) return {};
  if (Results permuted = as_channels_first(op); !permuted.empty()) return permuted;
  attributes.merge(epsilon_attribute(op));
  return op.emit(std::move(type), with_scale_and_bias(op, {x.dim(1)}), std::move(attributes));
}

Results export_instance_norm(const Call& op) {
  return channel_normalization(op, "InstanceNormalization", {});
}

Results export_group_norm(const Call& op) {
  return channel_normalization(op, "GroupNormalization", {{"num_groups", op.integer("groups")}});
}

}  // namespace

Exporters normalization_exporters() {
  return {
      {"batch_norm", export_batch_norm, floats},
      {"group_norm", export_group_norm, floats},
      {"instance_norm", export_instance_norm, floats},
      {"layer_norm", export_layer_norm, floats},
  };
}

}  // namespace pullback::onnx::exporting
