#include "train/metrics/prediction.hpp"

#include "graph/op_names.hpp"
#include "ops/loss/shared/classes.hpp"
#include "pullback/ops/loss.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback {
namespace {

bool takes_classes(const Node& node) {
  return node.is(op::softmax_cross_entropy) || node.is(op::nll_loss);
}

Prediction of_classes(Var logits, Var labels) {
  return {Prediction::Kind::classes, cast(logits, promote(logits.dtype(), float32)),
          cast(labels, int64)};
}

Prediction of_many_classes(const Node& node) {
  Var labels = node.input(1);
  labels = is_integer(labels.dtype()) ? cast(labels, int64) : argmax(labels, {.axis = node.axis()});
  if (node.has("ignore_index"))
    labels = where(equal(labels, node.integer("ignore_index")), -1, labels);
  return of_classes(move_axes(node.input(), node.axis(), -1), labels);
}

// Each element is a decision of its own.
Prediction of_two_classes(Var against, Var in_favour, Var target) {
  return of_classes(stack({against, in_favour}, -1), target >= 0.5);
}

// An axis whose extent varies lists no outputs.
Var as_outputs(Var values) {
  const bool has_outputs = values.rank() > 1 && values.dim(-1).is_constant();
  return cast(has_outputs ? values : unsqueeze(values, -1), float64);
}

}  // namespace

Prediction prediction_behind(Var loss) {
  Node node = loss.producer();
  if (node && (node.is(op::mean) || node.is(op::sum))) node = node.input().producer();
  if (!node) return {};
  if (takes_classes(node)) return of_many_classes(node);
  const Var output = node.input();
  if (node.is(op::sigmoid_cross_entropy)) {
    return of_two_classes(zeros_like(output), output, node.input(1));
  }
  if (node.is(op::log_loss)) return of_two_classes(log1p(-output), log(output), node.input(1));
  if (node.is(op::mse_loss) || node.is(op::l1_loss) || node.is(op::huber_loss)) {
    return {Prediction::Kind::numbers, as_outputs(output), as_outputs(node.input(1))};
  }
  return {};
}

Var batch_weight(Var loss, const std::vector<Var>& inputs) {
  const Node node = loss.producer();
  if (node && takes_classes(node) && is_integer(node.input(1).dtype()) &&
      node.choice<LossReduction>("reduction") == LossReduction::mean) {
    if (const Var total = ops::total_label_weight(node); total.exists())
      return cast(total, float64);
  }
  const bool has_rows = !inputs.empty() && inputs.front().rank() > 0;
  return from_dim(loss.graph(), has_rows ? inputs.front().dim(0) : Dim(1), float64);
}

}  // namespace pullback
