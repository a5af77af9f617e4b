// Loss and metrics over a data set.
#pragma once

#include "pullback/train/evaluation.hpp"
#include "train/data/batch_reader.hpp"
#include "train/metrics/prediction.hpp"
#include "train/objective.hpp"

namespace pullback {

struct EvaluatorOptions {
  std::int64_t batch_size = 0;
  int threads = 0;
  /// Without these, there is only the loss and the accuracy.
  std::optional<ClassificationOptions> details = std::nullopt;
  /// They share the work, which rules out details.
  ProcessGroup* processes = nullptr;
};

/// An evaluation that is checked and planned once. Each run sees the model's latest values.
class Evaluator {
 public:
  Evaluator(const Graph& model, const Loss& loss, const Dataset& data,
            const EvaluatorOptions& options);

  bool has_accuracy() const { return prediction_.kind == Prediction::Kind::classes; }
  Evaluation run();

 private:
  Objective make_objective() const;
  /// A vocabulary has too many classes for them.
  std::optional<ClassificationOptions> details() const {
    return predicts_text_ ? std::nullopt : options_.details;
  }

  EvaluatorOptions options_;
  bool predicts_text_;
  Graph graph_;
  Var loss_;
  /// What a run would change, such as the random key.
  std::vector<Var> updated_;
  Prediction prediction_;
  Objective objective_;
  BatchReader reader_;
};

}  // namespace pullback
