#include "ops/normalization/shared/normalization.hpp"

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::ops {

OpDef example_normalization(OpDef op) {
  op.inputs = {
      {"x"}, {"scale", Role::value, Arity::optional}, {"bias", Role::value, Arity::optional}};
  op.domain = Domain::floating;
  op.attrs.push_back({"epsilon", AttrType::number, 1e-5});
  return op;
}

// Each row is a channel of a batch of one, so batch norm's kernels serve both directions.
Var standardized_rows(const Node& op, Var x, const Dim& rows, const Dim& length) {
  const Var ones = full(op.graph(), x.dtype(), {rows}, 1);
  const Var zeros = zeros_like(ones);
  const BatchNormResult result =
      batch_norm_training(reshape(x, {1, rows, length}), ones, zeros, zeros, ones,
                          {.epsilon = non_negative_attr(op, "epsilon")});
  return reshape(result.y, x.shape());
}

Var normalized_groups(const Node& op, const Dim& groups, const Dim& size) {
  require_channel_vectors(op, 1);
  const Var x = op.input();
  const auto layout = op.choice<Layout>("layout");
  const Ints to_layout = layout == Layout::NHWC ? to_channels_last(x.rank()) : all_axes(x.rank());
  const Var planes = permute(x, inverse(to_layout));
  const Dim length = size * element_count(subshape(planes.shape(), 2, x.rank()));
  const Var y = permute(standardized_rows(op, planes, x.dim(0) * groups, length), to_layout);
  if (!op.input(1).exists() && !op.input(2).exists()) return y;
  const auto given_or = [&](std::size_t input, double value) {
    return op.input(input).exists() ? op.input(input)
                                    : full(op.graph(), x.dtype(), {planes.dim(1)}, value);
  };
  return affine_channel(y, given_or(1, 1), given_or(2, 0), {layout});
}

}  // namespace pullback::ops
