#include <algorithm>
#include <cmath>

#include "core/dispatch.hpp"
#include "kernels/normalization/softmax.hpp"
#include "ops/activation/shared/softmax.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/classes.hpp"
#include "ops/loss/shared/loss.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

namespace ops::softmax_cross_entropy_backward_op {
namespace {

enum Input : std::uint8_t { logits, labels, dy };

LossReduction reduction_of(const Node& op) { return op.choice<LossReduction>("reduction"); }

Types infer(const Inference& op) {
  require_shape(op.input(labels), "labels", row_shape(op));
  require_shape(op.input(dy), "dy",
                reduction_of(op) == LossReduction::none ? row_shape(op) : Shape());
  return {like(op.input())};
}

// Each row that counts gets its share of dy times softmax(logits) - one_hot(label).
Results expand(const Node& op) {
  const Var x = op.input(logits);
  Var share = broadcast_to(op.input(dy), row_shape(op));
  if (reduction_of(op) == LossReduction::mean)
    share = share / maximum(sum(score_of_label(op, ones_like(x))), 1);
  const Var picked = apply_op("pick_class_backward", {-share, op.input(labels)},
                              {{"axis", op.axis()},
                               {"ignore_index", op.attr("ignore_index")},
                               {"classes", x.dim(op.axis())}});
  const Var logarithms = log_softmax(clear_ignored_rows(op, x), op.axis());
  return {clear_ignored_rows(op, softmax_gradient(op, picked, logarithms, true))};
}

Results lower(const Node& op) {
  return around_axis(op.input().shape(), op.axis()).inner == 1 ? Results() : expand(op);
}

template <class T>
Kernel typed_kernel(const Binding& op) {
  return [walk = LabelWalk(op, op.input().shape(), op.axis()), reduction = reduction_of(op),
          routines = kernels::softmax_routines<T>()](const Buffers& buffers) {
    const auto* const label = buffers.input<std::int64_t>(labels);
    std::int64_t counted = 0;
    walk.for_each(label, [&](std::int64_t /*row*/, std::int64_t /*at*/) { ++counted; });
    // Only a mean divides dy, and only without a reduction does each row have its own.
    const T* const given = buffers.input<T>(dy);
    const T mean_share = *given / static_cast<T>(std::max<std::int64_t>(counted, 1));
    const T* const shares = reduction == LossReduction::mean ? &mean_share : given;
    const std::int64_t stride = reduction == LossReduction::none ? 1 : 0;
    const std::int64_t classes = walk.shape.extent;
    T* const dx = buffers.output<T>();
    parallel_for(walk.shape.outer, 4 * classes, [&](std::int64_t begin, std::int64_t end) {
      routines.softmax(buffers.input<T>(logits) + begin * classes, dx + begin * classes,
                       end - begin, classes, shares + begin * stride, stride);
      for (std::int64_t row = begin; row < end; ++row) {
        if (label[row] == walk.ignored) {
          std::fill_n(dx + row * classes, classes, T{0});
        } else {
          // p - 1 is minus the sum of the others, which is not lost where p rounds to 1.
          T& own = dx[row * classes + label[row]];
          const T share = shares[row * stride];
          const bool is_likely = std::abs(own) > std::abs(share) / 2;
          own = is_likely ? 0 : own - share;
          if (is_likely) own -= routines.sum(dx + row * classes, classes);
        }
      }
    });
  };
}

Kernel kernel(Binding& op) {
  return dispatch_floating(op.input().dtype(), [&]<class T>() { return typed_kernel<T>(op); });
}

Samples samples(Sampler& make) {
  const Tensor x = make.floats({3, 3});
  const Tensor classes = Sampler::list({2, 0, 1});
  return {
      {{x, classes, make.floats({})}, {{"ignore_index", 0}}},
      {{x, classes, make.floats({3})}, {{"reduction", "none"}}},
      {{x, classes, make.floats({})}, {{"reduction", "sum"}, {"axis", 0}}},
      {{make.floats({0, 3}), Sampler::list({}), make.floats({})}},
      {{x, classes, make.floats({3})}, {}, "must have shape []"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "softmax_cross_entropy_backward",
      .summary =
          "The gradient of softmax_cross_entropy against integer labels, without weights or "
          "smoothing.",
      .inputs = {{"logits"}, {"labels", Role::index}, {"dy"}},
      .domain = Domain::floating,
      .attrs = class_schema({loss_reduction_attr()}),
      .traits = {.in_place = 0},
      .infer = infer,
      .expand = expand,
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::softmax_cross_entropy_backward_op
}  // namespace pullback
