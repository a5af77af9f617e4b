#include "ops/indexing/shared/segments.hpp"

#include <limits>

#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback::ops {
namespace {

// Infinities saturate to an integer dtype's own extremes.
double neutral_element(ScatterReduction reduction) {
  if (reduction == ScatterReduction::max) return -infinity;
  if (reduction == ScatterReduction::min) return infinity;
  return reduction == ScatterReduction::mul ? 1 : 0;
}

Samples segment_samples(Sampler& make) {
  const auto list = Sampler::list;
  return {
      {{make.floats({5, 2}), list({2, 0, 2, 1, 0})}, {{"segments", 3}}},
      {{make.floats({4}), list({0, 0, 1, 1})}},
      {{make.floats({2, 2}), list({1, 0, 0, 1}).reshape({2, 2}), Tensor::scalar(2)}},
      {{make.integers({3}, -9, 9, int16), list({3, 0, 3})}},
      {{make.floats({0, 2}), list({})}},
      {{make.floats({2}), list({0, 2})}, {{"segments", 2}}, "index 2 at position 1"},
      {{make.floats({2}), list({1, -1})}, {}, "index -1 at position 1"},
      {{make.floats({3}), list({0, 1})}, {}, "the leading axes"},
  };
}

}  // namespace

// The lower bound leaves a segment even for negative ids, since a scatter into none would not run
// to refuse them. The upper one keeps the count from wrapping.
Var id_count(Var ids) {
  const Var lowest = from_dim(ids.graph(), min(element_count(ids.shape()), 1) - 1);
  return clip(max(ids), lowest, std::numeric_limits<std::int64_t>::max() - 1) + 1;
}

Var reduce_segments(Var x, Var ids, const Dim& segments, ScatterReduction reduction) {
  if (ids.rank() > x.rank() || differ(ids.shape(), subshape(x.shape(), 0, ids.rank()))) {
    fail("ids is {}, but must have the shape of the leading axes of {}.", ids, x);
  }
  Shape shape = subshape(x.shape(), ids.rank(), x.rank());
  shape.insert(shape.begin(), segments);
  return scatter(full(x.graph(), x.dtype(), shape, neutral_element(reduction)), ids, x,
                 {.reduction = reduction, .wrap = false});
}

Var reduce_segments(const Node& op, ScatterReduction reduction) {
  const Var ids = op.input(1);
  const Dim segments =
      has_setting(op, "segments") ? setting_extent(op, "segments") : as_extent(id_count(ids));
  return reduce_segments(op.input(), ids, segments, reduction);
}

OpDef segment_reduction(OpDef op) {
  op.inputs = {{"x"}, {"ids", Role::index}, {"segments", Role::setting, Arity::optional}};
  if (op.domain == Domain::any) op.domain = Domain::numeric;
  op.attrs = {{"segments", AttrType::dim, Attr()}};
  op.samples = segment_samples;
  return op;
}

}  // namespace pullback::ops
