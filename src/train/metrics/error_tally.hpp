// Adding up the errors of a regression, batch by batch.
#pragma once

#include <vector>

#include "pullback/train/evaluation.hpp"

namespace pullback {

class ErrorTally {
 public:
  /// Two float64 tensors of one shape. With several axes, the last lists the outputs, which are
  /// equally many in each call.
  void add(const Tensor& predictions, const Tensor& targets);

  bool is_empty() const { return outputs_.empty(); }
  RegressionMetrics metrics() const;

 private:
  /// The targets' spread is updated as by Welford, so that a large mean costs no accuracy.
  struct Output {
    double count = 0, mean = 0, spread = 0, squared_error = 0, absolute_error = 0;
  };
  std::vector<Output> outputs_;
};

}  // namespace pullback
