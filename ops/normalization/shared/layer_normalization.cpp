#include "ops/normalization/shared/layer_normalization.hpp"

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/normalization/shared/normalization.hpp"

namespace pullback::ops {
namespace {

Types infer_normalized(const Inference& op) {
  normalize_axis(op.integer("axis"), op.input());
  non_negative_attr(op, "epsilon");
  require_broadcasts_to(op.input(1), "scale", op.input().shape());
  require_broadcasts_to(op.input(2), "bias", op.input().shape());
  return {like(op.input())};
}

// Whether all rows have the same scale and bias.
bool is_affine_within_rows(const Node& op) {
  const auto fits = [&](Var given) {
    return !given.exists() || given.rank() <= op.input().rank() - op.axis();
  };
  return fits(op.input(1)) && fits(op.input(2));
}

// The scale or bias with one value for each element of a row; none if it is absent.
Var as_whole_row(const Node& op, std::size_t input) {
  const Var given = op.input(input);
  const Shape row = normalized_shape(op);
  return !given.exists() || given.shape() == row ? given : broadcast_to(given, row);
}

Results with_affine_apart(const Node& op) {
  return {scaled_and_shifted(op, reapply(op, {op.input()})[0])};
}

Results with_whole_rows(const Node& op) {
  if (!is_affine_within_rows(op)) return with_affine_apart(op);
  const Var scale = as_whole_row(op, 1);
  const Var bias = as_whole_row(op, 2);
  if (scale == op.input(1) && bias == op.input(2)) return {};
  return reapply(op, {op.input(), scale, bias});
}

Samples trailing_axes_samples(Sampler& make) {
  return {
      {{make.floats({3, 7}), make.floats({7}), make.floats({7})}},
      {{make.floats({2, 3, 3}), make.floats({3, 3})}, {{"axis", 1}, {"epsilon", 0.1}}},
      {{make.floats({5}), std::nullopt, make.floats({})}},
      {{make.floats({2, 3}), make.floats({2, 1}), make.floats({1, 3})}},
      {{make.floats({0, 3}), make.floats({3})}},
      {{make.floats({3, 0})}},
      {{make.floats({})}, {}, "has no axes"},
      {{make.floats({2, 3}), make.floats({2})}, {}, "does not broadcast to [2, 3]"},
      {{make.floats({3})}, {{"epsilon", -1}}, "must not be negative"},
  };
}

}  // namespace

OpDef layer_normalization(OpDef op, bool centered) {
  op.attrs = {{"axis", AttrType::integer, -1}};
  op.traits.in_place = 0;
  op.axes = {.carried = Carried::leading, .named = {"axis"}, .shared = {1, 2}};
  op.infer = infer_normalized;
  op.vjp = [centered](const Backward& node) {
    if (!is_affine_within_rows(node)) return node.differentiate_expansion();
    Attrs attrs = node.attrs();
    attrs.emplace_back("centered", centered);
    return node.graph().apply("layer_norm_backward",
                              {node.grad(), node.input(), as_whole_row(node, 1)}, attrs);
  };
  op.vmap = [](const Batching& node) {
    return node.is_mapped(1) || node.is_mapped(2) ? node.map(with_affine_apart(node)) : Results();
  };
  op.kernel = [centered](Binding& node) {
    return kernels::normalization_kernel(node.input().dtype(), row_count(node),
                                         row_normalization(node, centered));
  };
  op.lower = with_whole_rows;
  op.samples = trailing_axes_samples;
  return example_normalization(std::move(op));
}

Ints normalized_axes(const Node& op) {
  Ints axes = all_axes(op.input().rank());
  axes.erase(axes.begin(), axes.begin() + op.axis());
  return axes;
}

Shape normalized_shape(const Node& op) {
  return subshape(op.input().shape(), op.axis(), op.input().rank());
}

std::int64_t row_count(const Node& op) { return around_axis(op.input().shape(), op.axis()).outer; }

kernels::RowNormalization row_normalization(const Node& op, bool centered) {
  return {element_count(normalized_shape(op)).value(), op.number("epsilon"), centered};
}

Var scaled_and_shifted(const Node& op, Var y) {
  if (op.input(1).exists()) y = y * op.input(1);
  return op.input(2).exists() ? y + op.input(2) : y;
}

}  // namespace pullback::ops
