#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var repeat(Var x, const Dim& repeats, Axis axis) {
  return apply_op("repeat", {x}, {{"repeats", repeats}, {"axis", axis.index}});
}

Var repeat(Var x, Var repeats, Axis axis) {
  return apply_op("repeat", {x, repeats}, {{"axis", axis.index}});
}

namespace ops::repeat_op {
namespace {

// If a count is negative or the sum could wrap, it is a number that is refused as an extent.
Var total_count(Var counts) {
  const Var least = min(counts);
  const Var total = where(least < 0, least, sum(counts));
  // A total of symbols stays one, and is checked when they are bound.
  const std::optional<Shape>& known = counts.type().contents;
  if (known && !is_concrete(*known)) return total;
  return where(max(counts) > floor_divide(to_end, maximum(numel(counts), 1)), to_end, total);
}

// Each place of the result belongs to the first element whose run ends after it.
Var repeat_each(Var x, Var repeats, std::int64_t axis) {
  if (!may_broadcast_to(repeats.shape(), {x.dim(axis)})) {
    fail("repeats is {}, but needs one count, or one for each element along axis {} of {}.",
         repeats, axis, x);
  }
  const Var counts = broadcast_to(repeats, {x.dim(axis)});
  const Var places = range(x.graph(), as_extent(total_count(counts)));
  return gather(x, searchsorted(cumsum(counts), places, SearchSide::right), axis);
}

Results expand(const Node& op) {
  const Var x = op.input();
  const std::int64_t axis = op.axis();
  if (op.input(1).exists() && !op.has("repeats")) return {repeat_each(x, op.input(1), axis)};
  const Dim repeats = setting_extent(op, "repeats");
  const Var once = unsqueeze(x, axis + 1);
  return {reshape(broadcast_to(once, with_extent(once.shape(), axis + 1, repeats)),
                  with_extent(x.shape(), axis, x.dim(axis) * repeats))};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3})}, {{"repeats", 2}}},
      {{make.floats({2, 3}), Sampler::list({2, 0, 3})}, {{"axis", -1}}},
      {{make.floats({2}), Tensor::scalar(3)}},
      {{make.floats({2})}, {{"repeats", 0}}},
      {{make.floats({2}), Sampler::list({3, -1})}, {}, "negative"},
      {{make.floats({2}), Sampler::list({1, 1, 1})}, {}, "needs one count"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "repeat",
      .summary = "Each element of x several times in a row along an axis.",
      .inputs = {{"x"}, {"repeats", Role::index, Arity::optional}},
      .attrs = {{"repeats", AttrType::dim, Attr()}, {"axis", AttrType::integer, 0}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::repeat_op
}  // namespace pullback
