#include <algorithm>

#include "ops/kit/op.hpp"
#include "ops/linalg/shared/contraction.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback {

Var tensordot(Var a, Var b, const Ints& axes_a, const Ints& axes_b) {
  return apply_op("tensordot", {a, b}, {{"axes_a", axes_a}, {"axes_b", axes_b}});
}

Var tensordot(Var a, Var b, std::int64_t count) {
  if (count < 0 || count > std::min(a.rank(), b.rank()))
    fail("tensordot: {} and {} have no {} axes to sum over.", a, b, count);
  Ints last = all_axes(count);
  for (std::int64_t& axis : last) axis -= count;
  return tensordot(a, b, last, all_axes(count));
}

namespace ops::tensordot_op {
namespace {

Results expand(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Ints axes_a = normalize_axes(op.integers("axes_a"), a);
  const Ints axes_b = normalize_axes(op.integers("axes_b"), b);
  if (axes_a.size() != axes_b.size())
    fail("axes_a names {} axes and axes_b {}, but they must pair up.", axes_a.size(),
         axes_b.size());
  // The axes of a and then of b are numbered through, and a summed one of b takes its partner's
  // label.
  Ints result = all_axes(a.rank() + b.rank());
  Ints labels_b(result.begin() + a.rank(), result.end());
  for (std::size_t i = 0; i < axes_a.size(); ++i) {
    if (differ(a.dim(axes_a[i]), b.dim(axes_b[i])))
      fail("axis {} of {} and axis {} of {} must have the same extent.", axes_a[i], a, axes_b[i],
           b);
    std::erase(result, axes_a[i]);
    std::erase(result, labels_b[axes_b[i]]);
    labels_b[axes_b[i]] = axes_a[i];
  }
  return {contract({{a, all_axes(a.rank())}, {b, labels_b}}, result)};
}

Samples samples(Sampler& make) {
  const auto axes = [](const Ints& a, const Ints& b) {
    return Attrs{{"axes_a", a}, {"axes_b", b}};
  };
  return {
      {{make.floats({2, 3, 4}), make.floats({4, 3, 2})}, axes({0, -1}, {2, 0})},
      {{make.floats({3, 2}), make.floats({5, 3})}, axes({0}, {1})},
      {{make.floats({2}), make.floats({})}, axes({}, {})},
      {{make.floats({2, 0}), make.floats({0, 3})}, axes({1}, {0})},
      {{make.floats({2, 3}), make.floats({2, 3})}, axes({1}, {0}), "the same extent"},
      {{make.floats({2, 3}), make.floats({2, 3})}, axes({0, 1}, {0}), "must pair up"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "tensordot",
      .summary = "The sum of products over pairs of axes. The other axes of a, then of b, remain.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::numeric,
      .attrs = {{"axes_a", AttrType::integers}, {"axes_b", AttrType::integers}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::tensordot_op
}  // namespace pullback
