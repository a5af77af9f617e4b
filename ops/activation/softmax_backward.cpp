#include "core/dispatch.hpp"
#include "kernels/normalization/softmax.hpp"
#include "ops/activation/shared/softmax.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::softmax_backward_op {
namespace {

Types infer(const Inference& op) {
  normalize_axis(op.integer("axis"), op.input());
  require_shape(op.input(1), "y", op.input().shape());
  return {like(op.input())};
}

Results expand(const Node& op) {
  const Var dy = op.input(0);
  const Var y = op.input(1);
  const Var p = op.flag("logarithm") ? exp(y) : y;
  const Var dx = op.flag("logarithm") ? dy - p * sum_along_axis(op, dy)
                                      : p * (dy - sum_along_axis(op, dy * p));
  // The exact dx sums to 0. What rounding leaves is what a probability near 1 has lost.
  return {op.flag("normalized") ? dx - p * sum_along_axis(op, dx) : dx};
}

Results lower(const Node& op) {
  const bool has_rows = around_axis(op.input().shape(), op.axis()).inner == 1;
  return has_rows && op.flag("normalized") ? Results() : expand(op);
}

Kernel kernel(Binding& op) {
  const kernels::AroundAxis shape = around_axis(op.input().shape(), op.axis());
  return dispatch_floating(op.input().dtype(), [&]<class T>() -> Kernel {
    const kernels::SoftmaxRoutines<T>& routines = kernels::softmax_routines<T>();
    const auto row =
        op.flag("logarithm") ? routines.log_softmax_backward : routines.softmax_backward;
    return [rows = shape.outer, length = shape.extent, row](const Buffers& buffers) {
      parallel_for(rows, 2 * length, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t at = begin * length; at < end * length; at += length)
          row(buffers.input<T>(0) + at, buffers.input<T>(1) + at, buffers.output<T>() + at, length);
      });
    };
  });
}

Samples samples(Sampler& make) {
  const auto pair = [&](const Ints& shape, Attrs attrs) {
    return Sample{{make.floats(shape), make.floats(shape)}, std::move(attrs)};
  };
  return {pair({2, 19}, {}),
          pair({2, 19}, {{"logarithm", true}}),
          pair({3, 2}, {{"axis", 0}}),
          pair({0, 2}, {}),
          {{make.floats({2, 3}), make.floats({3})}, {}, "must have shape [2, 3]"}};
}

}  // namespace

OpDef define() {
  return {
      .name = "softmax_backward",
      .summary =
          "The gradient of softmax, or with `logarithm` of log_softmax, from its result y. With "
          "`normalized`, it relies on the probabilities summing to 1.",
      .inputs = {{"dy"}, {"y"}},
      .domain = Domain::floating,
      .attrs = {{"axis", AttrType::integer, -1},
                {"logarithm", AttrType::flag, false},
                {"normalized", AttrType::flag, false}},
      .traits = {.in_place = 0},
      .axes = {Carried::unnamed, {"axis"}},
      .infer = infer,
      .expand = expand,
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::softmax_backward_op
}  // namespace pullback
