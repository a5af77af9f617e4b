#include "train/metrics/error_tally.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/format.hpp"

namespace pullback {

void ErrorTally::add(const Tensor& predictions, const Tensor& targets) {
  if (targets.size() == 0) return;
  outputs_.resize(targets.rank() > 1 ? targets.shape().back() : 1);
  const std::span<const double> predicted = predictions.values<double>();
  const std::span<const double> wanted = targets.values<double>();
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    Output& output = outputs_[i % outputs_.size()];
    const double deviation = wanted[i] - output.mean;
    output.mean += deviation / ++output.count;
    output.spread += deviation * (wanted[i] - output.mean);
    const double error = predicted[i] - wanted[i];
    output.squared_error += error * error;
    output.absolute_error += std::abs(error);
  }
}

RegressionMetrics ErrorTally::metrics() const {
  RegressionMetrics all;
  const auto outputs = static_cast<double>(outputs_.size());
  for (const Output& output : outputs_) {
    all.mse += output.squared_error / output.count / outputs;
    all.mae += output.absolute_error / output.count / outputs;
    const double if_constant = output.squared_error == 0 ? 1 : 0;
    all.r2 +=
        (output.spread == 0 ? if_constant : 1 - output.squared_error / output.spread) / outputs;
  }
  return all;
}

RegressionMetrics regression_metrics(const Tensor& predictions, const Tensor& targets) {
  if (predictions.shape() != targets.shape() || targets.size() == 0) {
    fail("predictions have shape {} and targets {}, but they need one shape that is not empty.",
         predictions.shape(), targets.shape());
  }
  ErrorTally tally;
  tally.add(predictions.cast(float64), targets.cast(float64));
  return tally.metrics();
}

}  // namespace pullback
