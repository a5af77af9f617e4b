#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var sequence_mask(Var lengths, const std::optional<Dim>& max_length) {
  return apply_op("sequence_mask", {lengths}, {{"max_length", max_length}});
}

namespace ops::sequence_mask_op {
namespace {

Results expand(const Node& op) {
  const Var lengths = op.input();
  const Dim width = has_setting(op, "max_length") ? setting_extent(op, "max_length")
                                                  : as_extent(maximum(max(lengths), 0));
  return {range(op.graph(), width) < unsqueeze(lengths, -1)};
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({2, 3}, 0, 5, int32)}, {{"max_length", 4}}},
      {{Sampler::list({1, 3, 0})}},
      {{Tensor::scalar(2), Tensor::scalar(3)}},
      {{Sampler::list({})}},
      {{Sampler::list({1}), Sampler::list({2, 3})}, {}, "must be one integer"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "sequence_mask",
      .summary = "Whether each place along a new last axis is below the length.",
      .inputs = {{"lengths", Role::index}, {"max_length", Role::setting, Arity::optional}},
      .attrs = {{"max_length", AttrType::dim, Attr()}},
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::sequence_mask_op
}  // namespace pullback
