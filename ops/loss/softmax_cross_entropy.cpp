#include <algorithm>
#include <cmath>

#include "core/dispatch.hpp"
#include "graph/index.hpp"
#include "kernels/normalization/softmax.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/classes.hpp"
#include "ops/loss/shared/loss.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var softmax_cross_entropy(Var logits, Var labels, const SoftmaxCrossEntropyOptions& options) {
  return apply_op("softmax_cross_entropy", {logits, labels, options.weights},
                  {{"reduction", options.reduction},
                   {"axis", options.axis},
                   {"ignore_index", options.ignore_index},
                   {"label_smoothing", options.label_smoothing}});
}

namespace ops::softmax_cross_entropy_op {
namespace {

Var class_count(const Node& op) {
  return from_dim(op.graph(), op.input().dim(op.axis()), op.input().dtype());
}

Var weighted_log_probabilities(const Node& op) {
  const Var logarithms = log_softmax(clear_ignored_rows(op, op.input()), op.axis());
  const Var weights = class_weights(op);
  return weights.exists() ? weigh_logarithm(weights, logarithms) : logarithms;
}

Var against_labels(const Node& op, double smoothing) {
  const Var terms = weighted_log_probabilities(op);
  Var score = score_of_label(op, terms);
  if (smoothing > 0) {
    const Var spread = sum(clear_ignored_rows(op, terms), {op.axis()}) / class_count(op);
    score = score * (1 - smoothing) + spread * smoothing;
  }
  return reduce_loss(op, -score, total_label_weight(op));
}

Var against_probabilities(const Node& op, double smoothing) {
  if (differ(op.input(1).shape(), op.input().shape())) {
    fail(
        "labels is {}, but logits {} need probabilities of their own shape, or integer labels of "
        "shape {}.",
        op.input(1), op.input(), row_shape(op));
  }
  if (op.has("ignore_index")) fail("ignore_index needs integer labels, not {}.", op.input(1));
  Var target = cast(op.input(1), op.input().dtype());
  if (smoothing > 0) target = target * (1 - smoothing) + smoothing / class_count(op);
  return reduce_loss(op,
                     -sum(weigh_logarithm(target, weighted_log_probabilities(op)), {op.axis()}));
}

Results expand(const Node& op) {
  const double smoothing = probability_attr(op, "label_smoothing");
  return {is_integer(op.input(1).dtype()) ? against_labels(op, smoothing)
                                          : against_probabilities(op, smoothing)};
}

// The common case, which takes one kernel call in each direction.
bool is_plain(const Node& op) {
  return is_integer(op.input(1).dtype()) && !op.input(2).exists() &&
         op.number("label_smoothing") == 0 && op.axis() == op.input().rank() - 1;
}

Gradients vjp(const Backward& op) {
  if (!is_plain(op)) return op.differentiate_expansion();
  return {
      apply_op("softmax_cross_entropy_backward", {op.input(0), op.input(1), op.grad()},
               {{"ignore_index", op.attr("ignore_index")}, {"reduction", op.attr("reduction")}})};
}

Results lower(const Node& op) {
  if (!is_plain(op)) return expand(op);
  if (op.input(1).dtype() == int64) return {};
  return reapply(op, {op.input(), as_index(op.input(1))});
}

template <class T>
Kernel typed_kernel(Binding& op) {
  const LabelWalk walk(op, op.input().shape(), op.axis());
  op.reserve_scratch(walk.shape.outer * sizeof(kernels::ExponentialSum<T>));
  return
      [walk, reduction = op.choice<LossReduction>("reduction"),
       exponential_sums = kernels::softmax_routines<T>().exponential_sums](const Buffers& buffers) {
        const T* const x = buffers.input<T>();
        T* const y = buffers.output<T>();
        auto* const rows = reinterpret_cast<kernels::ExponentialSum<T>*>(buffers.scratch);
        const std::int64_t classes = walk.shape.extent;
        parallel_for(walk.shape.outer, 4 * classes, [&](std::int64_t begin, std::int64_t end) {
          exponential_sums(x + begin * classes, end - begin, classes, rows + begin);
        });
        if (reduction == LossReduction::none) std::fill_n(y, walk.shape.outer, T{0});
        double total = 0;
        double counted = 0;
        walk.for_each(buffers.input<std::int64_t>(1), [&](std::int64_t row, std::int64_t at) {
          const T loss = rows[row].maximum - x[at] + std::log1p(rows[row].rest);
          if (reduction == LossReduction::none) y[row] = loss;
          total += loss;
          ++counted;
        });
        if (reduction == LossReduction::mean) total /= std::max(counted, 1.0);
        if (reduction != LossReduction::none) *y = static_cast<T>(total);
      };
}

Kernel kernel(Binding& op) {
  return dispatch_floating(op.input().dtype(), [&]<class T>() { return typed_kernel<T>(op); });
}

Samples samples(Sampler& make) {
  Samples all = label_loss_samples(make);
  const Tensor logits = make.floats({4, 3});
  const Tensor weights = make.floats({3}, 0.5, 2);
  const Tensor probabilities = make.floats({4, 3}, 0.1, 0.6);
  all.push_back({{logits, Sampler::list({2, 9, 0, 1}), weights},
                 {{"label_smoothing", 0.1}, {"ignore_index", 9}}});
  for (const char* reduction : {"none", "sum"})
    all.push_back(
        {{logits, Sampler::list({2, 9, 0, 1})}, {{"reduction", reduction}, {"ignore_index", 9}}});
  all.push_back({{logits, probabilities}, {{"axis", 0}, {"reduction", "none"}}});
  all.push_back({{logits, probabilities, weights}, {{"label_smoothing", 0.2}}});
  all.push_back({{logits, probabilities}, {{"label_smoothing", 2}}, "from 0 to 1"});
  all.push_back({{logits, probabilities}, {{"ignore_index", 0}}, "needs integer labels"});
  all.push_back({{logits, make.floats({4})}, {}, "or integer labels of shape [4]"});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "softmax_cross_entropy",
      .summary = "The cross-entropy of softmax(logits) against integer labels or probabilities.",
      .inputs = {{"logits"}, {"labels", Role::any}, {"weights", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs = class_schema({loss_reduction_attr(), {"label_smoothing", AttrType::number, 0.0}}),
      .vjp = vjp,
      .expand = expand,
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::softmax_cross_entropy_op
}  // namespace pullback
