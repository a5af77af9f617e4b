#include "train/metrics/evaluator.hpp"

#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "graph/liveness.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/transform.hpp"
#include "train/checkpoint/stored.hpp"
#include "train/loss/loss_terms.hpp"
#include "train/metrics/class_tally.hpp"
#include "train/metrics/error_tally.hpp"

namespace pullback {

Evaluator::Evaluator(const Graph& model, const Loss& loss, const Dataset& data,
                     const EvaluatorOptions& options)
    : options_(options),
      predicts_text_(loss.name() == Loss::next_token().name()),
      graph_(for_inference(model)),
      loss_(loss.attach(graph_)),
      updated_(updated_state(graph_, {&loss_, 1})),
      prediction_(prediction_behind(loss_)),
      objective_(make_objective()),
      reader_(data, loss_, objective_.inputs(),
              {.size = options.batch_size, .processes = options.processes}) {
  reader_.preview([&](std::span<const Tensor> batch) { objective_.prepare(batch); });
}

// The loss, its summed term, the batch's weight, and what is to be tallied.
Objective Evaluator::make_objective() const {
  const std::vector<Var> inputs = needed_by({loss_}, VarKind::input);
  std::vector<Var> outputs = {loss_, summed_or_zero(terms_of(loss_, inputs)),
                              batch_weight(loss_, inputs)};
  Var predicted = prediction_.predicted;
  // ROC curves compare rows, which logits do not allow. In float32, sure rows would all be ties.
  if (has_accuracy() && details()) predicted = softmax(cast(predicted, float64));
  if (has_accuracy() || (predicted.exists() && details())) {
    outputs.insert(outputs.end(), {predicted, prediction_.wanted});
  }
  return {inputs, outputs, {}, {.threads = options_.threads}};
}

Evaluation Evaluator::run() {
  const Rollback unchanged(updated_);
  ClassTally classes(details());
  ErrorTally errors;
  double own_sum = 0, own_loss = 0, own_weight = 0;
  const auto add = [&](std::span<const Tensor> batch) {
    const std::span<const Tensor> results = objective_.run(batch);
    const double whole = results[0].item(), summed = results[1].item();
    own_sum += summed;
    if (whole != summed) own_loss += (whole - summed) * results[2].item();
    own_weight += results[2].item();
    if (has_accuracy()) {
      classes.add(results[3], results[4]);
    } else if (results.size() > 3) {
      errors.add(results[3], results[4]);
    }
  };
  for (std::int64_t batch = 0; batch < reader_.batching().count(); ++batch)
    reader_.feed(batch, add);
  std::array totals = {own_sum, own_loss, own_weight, static_cast<double>(classes.correct()),
                       static_cast<double>(classes.labels())};
  if (options_.processes) options_.processes->all_reduce(totals);
  const auto [summed, loss, weight, correct, labels] = totals;

  Evaluation result{.loss = summed + (weight == 0 ? 0 : loss / weight)};
  if (labels > 0) result.accuracy = correct / labels;
  if (labels > 0 && details()) result.classification = classes.metrics();
  if (predicts_text_) result.perplexity = std::exp(result.loss);
  if (!errors.is_empty()) result.regression = errors.metrics();
  return result;
}

Evaluation evaluate(const Graph& model, const Loss& loss, const Dataset& data,
                    const EvaluateOptions& options) try {
  return Evaluator(model, loss, data, {options.batch_size, options.threads, options.classification})
      .run();
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
