#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var linspace(const Operand& start, const Operand& stop, const Dim& count, bool endpoint) {
  return apply_op("linspace", {start, stop}, {{"count", count}, {"endpoint", endpoint}});
}

namespace ops::linspace_op {
namespace {

Results expand(const Node& op) {
  Graph& graph = op.graph();
  const Var start = op.input(0);
  const Var stop = op.input(1);
  const Dim count = setting_extent(op, "count");
  const Var span = stop - start;
  const Var index = along_axis(range(graph, count), 0, span.rank() + 1);
  const Var intervals = from_dim(graph, max(op.flag("endpoint") ? count - 1 : count, 1));
  const Var step = span / cast(intervals, span.dtype());
  // The steps may not add up to the span exactly.
  return {where(equal(index, intervals), stop, start + cast(index, span.dtype()) * step)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({}), make.floats({})}, {{"count", 5}}},
      {{make.floats({2, 1}), make.floats({3}), Tensor::scalar(3)}, {{"endpoint", false}}},
      {{make.floats({}), make.floats({})}, {{"count", 1}}},
      {{make.floats({}), make.floats({2})}, {{"count", 0}}},
      {{make.floats({}), make.floats({})}, {{"count", -1}}, "must not be negative"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "linspace",
      .summary = "Evenly spaced values from start to stop, along a new first axis.",
      .inputs = {{"start"}, {"stop"}, {"count", Role::setting, Arity::optional}},
      .domain = Domain::floating,
      .attrs = {{"count", AttrType::dim, Attr()}, {"endpoint", AttrType::flag, true}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::linspace_op
}  // namespace pullback
