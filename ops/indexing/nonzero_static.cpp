#include <algorithm>

#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var nonzero_static(Var x, const Dim& size, std::int64_t fill_value) {
  return apply_op("nonzero_static", {x}, {{"size", size}, {"fill_value", fill_value}});
}

namespace ops::nonzero_static_op {
namespace {

Types infer(const Inference& op) { return {{int64, {op.dim("size"), op.input().rank()}}}; }

Results lower(const Node& op) {
  return op.input().dtype() == boolean ? Results() : reapply(op, {cast(op.input(), boolean)});
}

Kernel kernel(Binding& op) {
  return [shape = op.input_shape(), count = element_count(op.input().shape()).value(),
          room = element_count(op.output().shape()).value(),
          fill = op.integer("fill_value")](const Buffers& buffers) {
    auto* row = buffers.output<std::int64_t>();
    std::int64_t* const end = row + room;
    for (std::int64_t position = 0; position < count && row != end; ++position) {
      if (!buffers.input<bool>()[position]) continue;
      row[0] = position;
      for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
        row[axis] = row[0] % shape[axis];
        row[0] /= shape[axis];
      }
      row += shape.size();
    }
    std::fill(row, end, fill);
  };
}

Samples samples(Sampler& make) {
  return {
      {{make.bools({2, 3, 2})}, {{"size", 3}}},
      {{make.integers({5}, -1, 1)}, {{"size", 7}, {"fill_value", 9}}},
      {{make.floats({0, 2})}, {{"size", 1}}},
      {{make.floats({})}, {{"size", 1}}},
      {{make.floats({2})}, {{"size", -1}}, "negative extent"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "nonzero_static",
      .summary = "The coordinates of the first `size` elements that are not zero.",
      .inputs = {{"x"}},
      .attrs = {{"size", AttrType::dim}, {"fill_value", AttrType::integer, -1}},
      .traits = {.halves = true},
      .infer = infer,
      .no_gradient = "its result is integer",
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::nonzero_static_op
}  // namespace pullback
