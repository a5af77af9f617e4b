#include "ops/image/shared/color.hpp"

#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::ops {
namespace {

std::int64_t color_axis(const Node& op) {
  const std::int64_t axis = channel_axis(op);
  if (differ(op.input().dim(axis), 3)) {
    fail("{} has {} channels in layout {}, but a colour has 3.", op.input(), op.input().dim(axis),
         op.text("layout"));
  }
  return axis;
}

Samples color_samples(Sampler& make, bool has_amount) {
  Samples samples = {
      {{make.floats({2, 3, 1, 2}, 0, 1)}},
      {{make.floats({1, 3, 3}, 0, 1)}, {{"layout", "NHWC"}}},
      {{make.floats({0, 3, 2})}},
      {{make.floats({3})}, {}, "a rank of at least"},
  };
  if (!has_amount) return samples;
  for (Sample& sample : samples) {
    const Ints per_image = {2, 1, 1, 1};
    sample.inputs.emplace_back(
        make.floats(sample.inputs[0]->rank() == 4 ? per_image : Ints(), 0.5, 1.5));
  }
  samples.push_back(
      {{make.floats({2, 3, 2}), make.floats({3, 1})}, {}, "must broadcast to one channel"});
  return samples;
}

}  // namespace

// The transposed cofactors over the determinant.
ColorMatrix inverse(const ColorMatrix& matrix) {
  const auto at = [&](std::size_t i, std::size_t j) { return matrix[i % 3][j % 3]; };
  const auto cofactor = [&](std::size_t i, std::size_t j) {
    return at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1);
  };
  const double determinant =
      at(0, 0) * cofactor(0, 0) + at(0, 1) * cofactor(0, 1) + at(0, 2) * cofactor(0, 2);
  ColorMatrix result{};
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) result[i][j] = cofactor(j, i) / determinant;
  }
  return result;
}

std::array<Var, 3> color_channels(const Node& op, Var x) {
  const std::int64_t axis = color_axis(op);
  return {narrow(x, axis, 0, 1), narrow(x, axis, 1, 1), narrow(x, axis, 2, 1)};
}

Var mix_colors(const Node& op, std::span<const ColorVector> rows) {
  color_axis(op);
  std::vector<double> values;
  for (const ColorVector& row : rows) values.insert(values.end(), row.begin(), row.end());
  const Tensor matrix =
      Tensor::from<double>({std::ssize(rows), 3}, values).cast(op.input().dtype());
  const Var pixels = as_channels_last(op, op.input());
  return from_channels_last(op, matmul(pixels, op.graph().constant(matrix), {.transpose_b = true}));
}

Var color_amount(const Node& op) {
  const Shape channel = with_extent(op.input().shape(), channel_axis(op), 1);
  if (!may_broadcast_to(op.input(1).shape(), channel)) {
    fail("{} is {}, but must broadcast to one channel, of shape {}.", op.op().inputs[1].name,
         op.input(1), channel);
  }
  return op.input(1);
}

OpDef color_op(OpDef op) {
  op.domain = Domain::floating;
  op.attrs = {layout_attr()};
  op.samples = [has_amount = op.inputs.size() > 1](Sampler& make) {
    return color_samples(make, has_amount);
  };
  return op;
}

}  // namespace pullback::ops
