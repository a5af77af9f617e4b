// Attaching a loss to a model.
#include "pullback/ops/loss.hpp"
#include "graph/format.hpp"
#include "graph/transaction.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/train.hpp"

namespace pullback {
namespace {

Var prediction_of(const Graph& model) {
  if (model.outputs().empty()) {
    fail("a standard loss needs the model's first output, but the model declares none.");
  }
  return model.outputs().front();
}

// A model that computes a loss of its own may have this input already.
Var target_input(Graph& model, DType dtype, const Shape& shape) {
  const Var own = model.find("target");
  return own && own.kind() == VarKind::input ? own : model.input("target", dtype, shape);
}

}  // namespace

Loss::Loss(Var variable) : Loss([name = variable.name()](Graph& model) { return model[name]; }) {
  if (!is_floating(variable.dtype())) {
    fail("the loss \"{}\" is {}, but a loss must be floating-point.", variable.name(), variable);
  }
}

Loss Loss::cross_entropy() {
  return Loss([](Graph& model) {
    const Var logits = prediction_of(model);
    if (logits.rank() < 2) {
      fail(
          "cross-entropy needs logits of shape [batch, classes], but the first output \"{}\" is "
          "{}.",
          logits.name(), logits);
    }
    const Shape rows(logits.shape().begin(), logits.shape().end() - 1);
    return softmax_cross_entropy(logits, target_input(model, int64, rows));
  });
}

Loss Loss::mse() {
  return Loss([](Graph& model) {
    const Var prediction = prediction_of(model);
    return mse_loss(prediction, target_input(model, prediction.dtype(), prediction.shape()));
  });
}

Var Loss::attach(Graph& model) const {
  Transaction transaction(model);
  Var loss = build_(model);
  if (loss.rank() > 0) loss = mean(loss);
  transaction.commit();
  return loss;
}

}  // namespace pullback
