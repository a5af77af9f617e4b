// Loss and accuracy over a data set.
#pragma once

#include "pullback/train.hpp"
#include "train/batch_reader.hpp"
#include "train/objective.hpp"

namespace pullback {

/// An evaluation that is checked and planned once. Each run sees the model's latest values.
class Evaluator {
 public:
  Evaluator(const Graph& model, const Loss& loss, const Dataset& data,
            const EvaluateOptions& options);

  Evaluation run();

 private:
  Graph graph_;
  Objective objective_;
  BatchReader reader_;
};

}  // namespace pullback
