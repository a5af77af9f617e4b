// The figures of `pullback eval`, for people and as JSON.
#pragma once

#include <string>
#include <vector>

#include "pullback/train.hpp"

namespace pullback::cli {

struct EvaluationReport {
  Evaluation result;
  std::int64_t rows;
  ClassificationOptions options;
  /// The names of the classes, as far as they have any.
  std::vector<std::string> labels;

  void print() const;
  void print_json() const;
};

}  // namespace pullback::cli
