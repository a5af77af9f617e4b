// Attaching a loss to a model.
#include "pullback/ops/loss.hpp"
#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/transaction.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/ops/shape.hpp"
#include "pullback/train/loss.hpp"
#include "train/loss/probabilities.hpp"

namespace pullback {
namespace {

// As in PyTorch and in the data of Hugging Face.
constexpr std::int64_t ignored_label = -100;

Var prediction_of(const Graph& model) {
  if (model.outputs().empty()) {
    fail("a standard loss needs the model's first output, but the model declares none.");
  }
  return model.outputs()[scores_position(model)];
}

// A model that computes a loss of its own may have this input already.
Var target_input(Graph& model, DType dtype, const Shape& shape) {
  const Var own = model.find("target");
  return own.exists() && own.kind() == VarKind::input ? own : model.input("target", dtype, shape);
}

Loss against_target(const char* name, const char* op) {
  return {name, [op](Graph& model) {
            const Var output = prediction_of(model);
            return apply_op(op, {output, target_input(model, output.dtype(), output.shape())});
          }};
}

void require_floating_loss(const std::string& name, Var loss) {
  if (!is_floating(loss.dtype())) {
    fail("the loss \"{}\" is {}, but a loss must be floating-point.", name, loss);
  }
}

}  // namespace

Loss::Loss(Var variable)
    : Loss(variable.name(), [name = variable.name()](Graph& model) { return model[name]; }) {
  require_floating_loss(name_, variable);
}

Loss::Loss(std::string name, std::function<Var(Graph&)> build)
    : name_(std::move(name)), build_(std::move(build)) {
  if (!build_) fail("the loss \"{}\" has no function.", name_);
}

Loss Loss::by_name(const Graph& model, std::string_view name) {
  for (const Loss& standard :
       {cross_entropy(), binary_cross_entropy(), next_token(), mse(), mae()}) {
    if (name == standard.name() && !model.find(name).exists()) return standard;
  }
  return with_context(
      [] {
        return "the loss is cross-entropy, binary-cross-entropy, next-token, mse, mae or a "
               "variable";
      },
      [&] { return Loss(model[name]); });
}

Loss Loss::cross_entropy() {
  return Loss("cross-entropy", [](Graph& model) {
    const Var output = prediction_of(model);
    if (output.rank() < 2) {
      fail(
          "cross-entropy needs logits of shape [batch, classes], but the first output \"{}\" is "
          "{}.",
          output.name(), output);
    }
    const auto [logits, axis] = class_logits(output);
    Shape rows = output.shape();
    rows.erase(rows.begin() + axis);
    return softmax_cross_entropy(logits, target_input(model, int64, rows),
                                 {.axis = axis, .ignore_index = ignored_label});
  });
}

// Shifting the labels spares a copy of the logits.
Loss Loss::next_token() {
  return Loss("next-token", [](Graph& model) {
    const Var output = prediction_of(model);
    const auto [logits, axis] = output.rank() < 3 ? ClassLogits{} : class_logits(output);
    if (output.rank() < 3 || axis != output.rank() - 1) {
      fail(
          "next-token needs logits of shape [batch, positions, classes], but the first output "
          "\"{}\" "
          "is {}.",
          output.name(), output);
    }
    const Shape rows(output.shape().begin(), output.shape().end() - 1);
    const Var labels =
        pad(target_input(model, int64, rows), {-1, 1}, {.axes = -1, .value = ignored_label});
    return softmax_cross_entropy(logits, labels, {.axis = axis, .ignore_index = ignored_label});
  });
}

Loss Loss::binary_cross_entropy() {
  return Loss("binary-cross-entropy", [](Graph& model) {
    const Var output = prediction_of(model);
    const Var target = target_input(model, output.dtype(), output.shape());
    if (const Var logits = logits_of_sigmoid(output); logits.exists())
      return sigmoid_cross_entropy(logits, target);
    if (!is_probability(output)) return sigmoid_cross_entropy(output, target);
    // Rounding can take a mean of probabilities past 1.
    return log_loss(clip(cast(output, promote(output.dtype(), float32)), 0, 1), target);
  });
}

Loss Loss::mse() { return against_target("mse", "mse_loss"); }

Loss Loss::mae() { return against_target("mae", "l1_loss"); }

Var Loss::attach(Graph& model) const {
  Transaction transaction(model);
  Var loss = build_(model);
  require_member(model, loss);
  require_floating_loss(name_, loss);
  if (loss.rank() > 0) loss = mean(loss);
  transaction.commit();
  return loss;
}

}  // namespace pullback
