#include "train/metrics/class_tally.hpp"

#include <algorithm>
#include <cmath>

#include "core/dispatch.hpp"
#include "core/format.hpp"
#include "core/limits.hpp"
#include "train/data/index_range.hpp"

namespace pullback {
namespace {

double ratio_or_zero(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

ClassTally::ClassTally(const std::optional<ClassificationOptions>& options) : options_(options) {
  if (options && options->top_k < 1) fail("top_k is {}, but must be at least 1.", options->top_k);
  if (options && (options->bins < 1 || options->bins > 10000))
    fail("bins is {}, but must be from 1 to 10000.", options->bins);
}

// Where batches differ in their number of classes, scores and confusions do not line up.
void ClassTally::expect_classes(std::int64_t classes) {
  if (classes == std::ssize(classes_)) return;
  const bool is_first = classes_.empty();
  keeps_scores_ = is_first;
  confusion_.assign(is_first && classes <= options_->max_elements / classes ? classes * classes : 0,
                    0);
  classes_.resize(std::max(classes, std::ssize(classes_)));
  if (!options_->curves) return;
  check_memory(classes_.size() * options_->bins * sizeof(CalibrationBin));
  calibration_.resize(classes_.size() + 1, CalibrationTally(options_->bins));
}

template <class T>
void ClassTally::add_row(std::span<const T> scores, std::int64_t label) {
  const std::int64_t prediction = std::ranges::max_element(scores) - scores.begin();
  // A NaN is no opinion, so its row is never right.
  const bool has_nan = std::ranges::any_of(scores, [](T score) { return std::isnan(score); });
  const bool is_hit = prediction == label && !has_nan;
  ++labels_;
  correct_ += is_hit;
  if (!options_) return;

  std::int64_t ahead = 0;
  for (std::int64_t i = 0; i < std::ssize(scores); ++i) {
    ahead += i < label ? scores[i] >= scores[label] : scores[i] > scores[label];
  }
  in_top_k_ += ahead < options_->top_k && !has_nan;
  ++classes_[label].labels;
  classes_[label].hits += is_hit;
  if (!has_nan) {
    ++classes_[prediction].predictions;
    if (!confusion_.empty()) ++confusion_[label * std::ssize(scores) + prediction];
  }
  if (options_->curves) {
    calibration_[0].add(scores[prediction], is_hit);
    for (std::int64_t i = 0; i < std::ssize(scores); ++i)
      calibration_[i + 1].add(scores[i], i == label);
  }

  keeps_scores_ =
      keeps_scores_ && !has_nan && labels_ * std::ssize(scores) <= options_->max_elements;
  if (!keeps_scores_) return;
  kept_scores_.insert(kept_scores_.end(), scores.begin(), scores.end());
  kept_labels_.push_back(label);
}

void ClassTally::add(const Tensor& scores, const Tensor& labels) {
  if (scores.size() == 0) return;
  const std::int64_t classes = scores.shape().back();
  if (options_) expect_classes(classes);
  dispatch_floating(scores.dtype(), [&]<class T>() {
    std::span<const T> rest = scores.values<T>();
    for (const std::int64_t label : labels.values<std::int64_t>()) {
      if (label >= 0) add_row(rest.first(classes), label);
      rest = rest.subspan(classes);
    }
  });
}

// The area is the chance that a positive row outscores a negative one, with ties counting half.
void ClassTally::add_roc(std::int64_t positive_class, ClassMetrics& metrics) const {
  const std::int64_t positive_rows = classes_[positive_class].labels;
  if (!keeps_scores_ || positive_rows == 0 || positive_rows == labels_) return;
  std::vector<double> positives, negatives;
  for (std::size_t row = 0; row < kept_labels_.size(); ++row) {
    (kept_labels_[row] == positive_class ? positives : negatives)
        .push_back(kept_scores_[row * classes_.size() + positive_class]);
  }
  std::ranges::sort(positives);
  std::int64_t half_wins = 0;
  for (const double score : negatives) {
    const auto ties = std::ranges::equal_range(positives, score);
    half_wins += 2 * (positives.end() - ties.end()) + std::ssize(ties);
  }
  metrics.roc_auc = ratio_or_zero(half_wins, 2 * positive_rows * std::ssize(negatives));
  if (!options_->curves) return;
  std::ranges::sort(negatives);
  metrics.roc = roc_curve(positives, negatives);
}

ClassificationMetrics ClassTally::metrics() const {
  ClassificationMetrics all{.accuracy = ratio_or_zero(correct_, labels_),
                            .top_k_accuracy = ratio_or_zero(in_top_k_, labels_)};
  double occurring = 0, ranked = 0, areas = 0;
  for (const auto& [labels, predictions, hits] : classes_) {
    ClassMetrics one = {labels, ratio_or_zero(hits, predictions), ratio_or_zero(hits, labels),
                        ratio_or_zero(2 * hits, labels + predictions)};
    add_roc(std::ssize(all.classes), one);
    if (options_->curves) one.calibration = calibration_[all.classes.size() + 1].curve();
    all.classes.push_back(one);
    all.precision += one.precision;
    all.recall += one.recall;
    all.f1 += one.f1;
    areas += one.roc_auc.value_or(0);
    occurring += labels + predictions > 0 ? 1 : 0;
    ranked += one.roc_auc ? 1 : 0;
  }
  for (double* figure : {&all.precision, &all.recall, &all.f1}) *figure /= occurring;
  if (ranked > 0) all.roc_auc = areas / ranked;
  if (options_->curves) all.calibration = calibration_[0].curve();
  for (const auto& [count, probability, frequency] : all.calibration) {
    all.calibration_error = all.calibration_error.value_or(0) +
                            ratio_or_zero(count, labels_) * std::abs(frequency - probability);
  }
  if (!confusion_.empty()) {
    all.confusion =
        Tensor::from<std::int64_t>({std::ssize(classes_), std::ssize(classes_)}, confusion_);
  }
  return all;
}

ClassificationMetrics classification_metrics(const Tensor& scores, const Tensor& labels,
                                             const ClassificationOptions& options) {
  const Ints& shape = scores.shape();
  if (shape.empty() || scores.size() == 0 ||
      labels.shape() != Ints(shape.begin(), shape.end() - 1)) {
    fail(
        "scores of shape {} and labels of shape {} do not go together. Give one or more labels, "
        "and for each a score per class on a last axis.",
        shape, labels.shape());
  }
  const Tensor numbers = convert_data(labels, int64);
  IndexRange{.is_label = true, .count = shape.back()}.require(numbers, {});
  ClassTally tally(options);
  tally.add(scores.cast(float64), numbers);
  return tally.metrics();
}

}  // namespace pullback
