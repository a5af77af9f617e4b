#include "kernels/normalization/rows.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"
#include "ops/normalization/shared/layer_normalization.hpp"

namespace pullback {

namespace ops::layer_norm_backward_op {
namespace {

enum Input : std::uint8_t { dy, x, scale };

Types infer(const Inference& op) {
  non_negative_attr(op, "epsilon");
  require_shape(op.input(x), "x", op.input(dy).shape());
  const Type parameter{op.input().dtype(), normalized_shape(op)};
  if (op.input(scale).exists()) require_shape(op.input(scale), "scale", parameter.shape);
  return {like(op.input()), parameter, parameter};
}

// With z the standardised x and g = dy scale: dx = gain (g - mean(g) - z mean(g z)).
Results expand(const Node& op) {
  const auto row_mean = [&](Var of) { return mean(of, {normalized_axes(op), true}); };
  const auto centered = [&](Var of) { return op.flag("centered") ? of - row_mean(of) : of; };
  const auto [z, gain] =
      standardize(op.input(x), normalized_axes(op), op.number("epsilon"), op.flag("centered"));
  const Var g = op.input(scale).exists() ? op.input(dy) * op.input(scale) : op.input(dy);
  return {gain * (centered(g) - z * row_mean(g * z)),
          sum_to(op.input(dy) * z, normalized_shape(op)),
          sum_to(op.input(dy), normalized_shape(op))};
}

Kernel kernel(Binding& op) {
  return with_scratch(
      op, kernels::normalization_backward_kernel(op.input().dtype(), row_count(op),
                                                 row_normalization(op, op.flag("centered"))));
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 19}), make.floats({2, 19}), make.floats({19})}},
      {{make.floats({2, 3, 2}), make.floats({2, 3, 2})},
       {{"axis", 1}, {"centered", false}, {"epsilon", 0.1}}},
      {{make.floats({0, 3}), make.floats({0, 3})}},
      {{make.floats({2, 3}), make.floats({2, 3}), make.floats({1})}, {}, "must have shape [3]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "layer_norm_backward",
      .summary =
          "The gradients of layer_norm, or unless `centered` of rms_norm: (dx, dscale, dbias).",
      .inputs = {{"dy"}, {"x"}, {"scale", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs = {{"axis", AttrType::integer, -1},
                {"epsilon", AttrType::number, 1e-5},
                {"centered", AttrType::flag, true}},
      .traits = {.in_place = 0},
      .infer = infer,
      .expand = expand,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::layer_norm_backward_op
}  // namespace pullback
