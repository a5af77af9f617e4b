#include "cli/evaluation_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/terminal.hpp"

namespace pullback::cli {
namespace {

using Figures = nlohmann::ordered_json;
using TextRows = std::vector<std::vector<std::string>>;
using Labels = std::vector<std::string>;

std::span<const std::int64_t> predictions_for(const Tensor& confusion, std::size_t label) {
  const std::int64_t classes = confusion.shape().front();
  return confusion.values<std::int64_t>().subspan(label * classes, classes);
}

template <class Metrics>
void add_class_figures(Figures& figures, const Metrics& metrics) {
  figures["precision"] = metrics.precision;
  figures["recall"] = metrics.recall;
  figures["f1"] = metrics.f1;
  figures["roc_auc"] = metrics.roc_auc ? Figures(*metrics.roc_auc) : Figures();
  for (const auto& [count, probability, frequency] : metrics.calibration) {
    figures["calibration"].push_back(
        {{"count", count}, {"probability", probability}, {"frequency", frequency}});
  }
}

Figures class_figures(const ClassMetrics& one) {
  Figures figures = {{"support", one.support}};
  add_class_figures(figures, one);
  for (const RocPoint& point : one.roc) {
    figures["roc"].push_back({{"threshold", point.threshold},
                              {"false_positive_rate", point.false_positive_rate},
                              {"true_positive_rate", point.true_positive_rate}});
  }
  return figures;
}

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

std::string class_name(const Labels& labels, std::size_t number) {
  return number < labels.size() ? labels[number] : std::to_string(number);
}

void print_apart(const TextRows& table) {
  fmt::print("\n");
  print_table(table);
}

TextRows class_table(const ClassificationMetrics& all, const Labels& labels) {
  TextRows table = {{"class", "labels", "precision", "recall", "F1", "ROC AUC"}};
  for (const ClassMetrics& one : all.classes) {
    table.push_back({class_name(labels, table.size() - 1), std::to_string(one.support),
                     percent(one.precision), percent(one.recall), percent(one.f1),
                     one.roc_auc ? fmt::format("{:.4f}", *one.roc_auc) : "-"});
  }
  return table;
}

TextRows confusion_table(const Tensor& confusion, const Labels& labels) {
  TextRows table = {{"label \\ prediction"}};
  for (std::int64_t label = 0; label < confusion.shape().front(); ++label) {
    table.front().push_back(class_name(labels, label));
    std::vector<std::string>& row = table.emplace_back(1, class_name(labels, label));
    for (const std::int64_t count : predictions_for(confusion, label))
      row.push_back(std::to_string(count));
  }
  return table;
}

TextRows calibration_table(const ClassificationMetrics& all) {
  TextRows table = {{"confidence", "accuracy", "rows"}};
  for (const auto& [count, probability, frequency] : all.calibration)
    table.push_back({percent(probability), percent(frequency), std::to_string(count)});
  return table;
}

// The true positive rates at some false positive rates.
TextRows roc_table(const ClassificationMetrics& all, const Labels& labels) {
  constexpr double limits[] = {0, 0.01, 0.05, 0.1, 0.2, 0.5};
  TextRows table = {{"ROC: recall \\ false positives"}};
  for (const double limit : limits) table.front().push_back(percent(limit));
  for (std::size_t i = 0; i < all.classes.size(); ++i) {
    const std::vector<RocPoint>& curve = all.classes[i].roc;
    if (curve.empty()) continue;
    std::vector<std::string>& row = table.emplace_back(1, class_name(labels, i));
    for (const double limit : limits) {
      const auto beyond =
          std::ranges::upper_bound(curve, limit, {}, &RocPoint::false_positive_rate);
      row.push_back(percent(beyond[-1].true_positive_rate));
    }
  }
  return table;
}

void print_classification(const ClassificationMetrics& all, const EvaluationReport& report) {
  constexpr std::size_t most_classes_in_tables = 20;
  if (report.options.top_k < std::ssize(all.classes)) {
    fmt::print("top-{} accuracy {}\n", report.options.top_k, percent(all.top_k_accuracy));
  }
  fmt::print("precision {}\nrecall {}\nF1 {}\n", percent(all.precision), percent(all.recall),
             percent(all.f1));
  if (all.roc_auc) fmt::print("ROC AUC {:.4f}\n", *all.roc_auc);
  if (all.calibration_error) {
    fmt::print("calibration error {}\n", percent(*all.calibration_error));
    print_apart(calibration_table(all));
  }
  if (all.classes.size() > most_classes_in_tables) {
    return note(
        fmt::format("--json has the figures of each of the {} classes.", all.classes.size()));
  }
  print_apart(class_table(all, report.labels));
  print_apart(confusion_table(*all.confusion, report.labels));
  if (report.options.curves && all.roc_auc) print_apart(roc_table(all, report.labels));
}

}  // namespace

void EvaluationReport::print() const {
  for (const std::string& figure : describe(result)) fmt::print("{}\n", figure);
  if (result.classification) print_classification(*result.classification, *this);
  if (const auto& errors = result.regression) {
    fmt::print("MSE {:.4g}\nMAE {:.4g}\nR2 {:.4f}\n", errors->mse, errors->mae, errors->r2);
  }
}

void EvaluationReport::print_json() const {
  Figures figures = {{"rows", rows}, {"loss", result.loss}};
  if (result.perplexity) figures["perplexity"] = *result.perplexity;
  if (result.accuracy) figures["accuracy"] = *result.accuracy;
  if (const auto& errors = result.regression) {
    figures.update({{"mse", errors->mse}, {"mae", errors->mae}, {"r2", errors->r2}});
  }
  if (const auto& all = result.classification) {
    figures.update({{"top_k", options.top_k}, {"top_k_accuracy", all->top_k_accuracy}});
    add_class_figures(figures, *all);
    if (all->calibration_error) figures["calibration_error"] = *all->calibration_error;
    Figures classes, confusion;
    for (std::size_t i = 0; i < all->classes.size(); ++i) {
      if (all->confusion) confusion.push_back(predictions_for(*all->confusion, i));
      classes.push_back(class_figures(all->classes[i]));
      if (i < labels.size()) classes.back()["label"] = labels[i];
    }
    figures.update({{"classes", classes}, {"confusion", confusion}});
  }
  fmt::print("{}\n", figures.dump(2));
}

}  // namespace pullback::cli
