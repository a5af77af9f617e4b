// The values are those of scikit-learn's roc_curve and calibration_curve.
#include "pullback/train.hpp"
#include "support/run.hpp"

namespace curves {

using namespace pullback;
using namespace pullback::testing;

Tensor of_two_classes(const Numbers& second) {
  Numbers scores;
  for (const double score : second) scores.insert(scores.end(), {1 - score, score});
  return tensor({std::ssize(second), 2}, scores, float64);
}

const Tensor scores = of_two_classes({0.875, 0.75, 0.625, 0.625, 0.25, 0.125, 0, 1});
const Tensor labels = tensor({8}, {1, 1, 0, 1, 0, 1, 0, 1}, int64);

TEST_CASE("a ROC curve has a corner wherever it turns, and runs straight through a tie") {
  const ClassificationMetrics all = classification_metrics(scores, labels, {.curves = true});
  Numbers points;
  for (const RocPoint& point : all.classes[1].roc)
    points.insert(points.end(),
                  {point.threshold, point.false_positive_rate, point.true_positive_rate});
  CHECK(points == Numbers{HUGE_VAL, 0, 0, 0.75, 0, 0.6, 0.625, 1.0 / 3, 0.8, 0.25, 2.0 / 3, 0.8,
                          0.125, 2.0 / 3, 1, 0, 1, 1});
  CHECK(classification_metrics(scores, labels).classes[1].roc.empty());
}

TEST_CASE("calibration compares probabilities with frequencies, bin by bin") {
  const ClassificationMetrics all =
      classification_metrics(scores, labels, {.curves = true, .bins = 4});
  const auto flat = [](const std::vector<CalibrationBin>& bins) {
    Numbers values;
    for (const CalibrationBin& bin : bins)
      values.insert(values.end(), {static_cast<double>(bin.count), bin.probability, bin.frequency});
    return values;
  };
  CHECK(flat(all.classes[1].calibration) ==
        Numbers{3, 0.125, 1.0 / 3, 3, 2.0 / 3, 2.0 / 3, 2, 0.9375, 1});
  CHECK(flat(all.calibration) == Numbers{4, 0.6875, 0.75, 4, 0.9375, 0.75});
  CHECK(all.calibration_error == 0.125);
  const Tensor logits = of_two_classes({2, 0.5, 0, 0, 0, 0, 0, 0});
  CHECK_FALSE(classification_metrics(logits, labels, {.curves = true}).calibration_error);
  CHECK_THROWS_WITH(classification_metrics(scores, labels, {.bins = 0}), mentions("bins is 0"));
}

}  // namespace curves
