#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var reverse_sequence(Var x, Var lengths, const ReverseSequenceOptions& options) {
  return apply_op("reverse_sequence", {x, lengths},
                  {{"batch_axis", options.batch_axis}, {"time_axis", options.time_axis}});
}

namespace ops::reverse_sequence_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Ints axes = normalize_axes({op.integer("batch_axis"), op.integer("time_axis")}, x);
  require_shape(op.input(1), "lengths", {x.dim(axes[0])});
  const Var checked = checked_indices(op.input(1), x.dim(axes[1]) + 1);
  const Var lengths = along_axis(reshape(checked, {x.dim(axes[0])}), axes[0], x.rank());
  const Var time = along_axis(range(op.graph(), x.dim(axes[1])), axes[1], x.rank());
  return {take_along_axis(x, where(time < lengths, lengths - 1 - time, time), axes[1])};
}

Gradients vjp(const Backward& op) { return reapply(op, {op.grad(), op.input(1)}); }

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 4, 2}), Sampler::list({4, 0, 3})}},
      {{make.floats({3, 2}), Sampler::list({2, 3})}, {{"batch_axis", -1}, {"time_axis", 0}}},
      {{make.floats({0, 2}), Sampler::list({})}},
      {{make.floats({1, 2}), Sampler::list({3})}, {}, "out of range"},
      {{make.floats({2, 2}), Sampler::list({1})}, {}, "must have shape [2]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "reverse_sequence",
      .summary = "x with the first lengths[b] steps of each sequence b backwards.",
      .inputs = {{"x"}, {"lengths", Role::index}},
      .attrs = {{"batch_axis", AttrType::integer, 0}, {"time_axis", AttrType::integer, 1}},
      .traits = {.halves = true, .routing = true},
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::reverse_sequence_op
}  // namespace pullback
