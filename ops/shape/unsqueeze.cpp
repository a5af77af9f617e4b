#include <algorithm>

#include "ops/kit/contents.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/shape/shared/reshaping.hpp"

namespace pullback {

Var unsqueeze(Var x, const Axes& axes) { return apply_op("unsqueeze", {x}, {{"axes", axes.list}}); }

namespace ops::unsqueeze_op {
namespace {

Types infer(const Inference& op) {
  const Var x = op.input();
  const std::int64_t count = setting_length(op, "axes");
  const std::optional<Ints> given = setting_ints(op, "axes");
  if (!given) return {{x.dtype(), fresh_shape(op, x.rank() + count)}};
  Ints axes = normalize_axes(*given, x, count);
  std::ranges::sort(axes);
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return {reshaped_type(x, shape)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3})}, {{"axes", Ints{-1, 1}}}},
      {{make.floats({0, 3}), Sampler::list({1})}},
      {{make.floats({})}, {{"axes", 0}}},
      {{make.floats({2})}, {{"axes", 2}}, "out of range"},
      {{make.floats({2})}, {{"axes", Ints{0, -3}}}, "twice"},
  };
}

}  // namespace

OpDef define() {
  return reshaping({
      .name = "unsqueeze",
      .summary = "x with new axes of extent 1.",
      .infer = infer,
      .samples = samples,
  });
}

}  // namespace ops::unsqueeze_op
}  // namespace pullback
