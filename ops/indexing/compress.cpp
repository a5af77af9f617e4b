#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var compress(Var x, Var condition, std::optional<std::int64_t> axis) {
  return apply_op("compress", {x, condition}, {{"axis", axis}});
}

namespace ops::compress_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Var condition = op.input(1);
  if (condition.rank() != 1) fail("condition must be a list, not {}.", condition);
  const Var indices = squeeze(nonzero(condition), 1);
  return {op.has("axis") ? gather(x, indices, op.axis()) : gather(reshape(x, {-1}), indices)};
}

Samples samples(Sampler& make) {
  const Tensor condition = Tensor::from<bool>({3}, {true, false, true});
  return {
      {{make.floats({2, 3}), condition}, {{"axis", -1}}},
      {{make.floats({2, 2}), condition}},
      {{make.floats({2, 2}), Tensor(boolean, {2})}, {{"axis", 0}}},
      {{make.floats({2}), condition}, {}, "index 2"},
      {{make.floats({2}), make.bools({})}, {}, "must be a list"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "compress",
      .summary = "The slices along an axis, or the elements, at which a list of bool holds.",
      .inputs = {{"x"}, {"condition", Role::condition}},
      .attrs = {{"axis", AttrType::integer, Attr()}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::compress_op
}  // namespace pullback
