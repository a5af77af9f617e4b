#include <cmath>

#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "train/expected.hpp"
#include "train/small_network.hpp"

using namespace pullback;

namespace {

Tensor recorded_tensor(const std::string& name, const Ints& shape, DType dtype = float64) {
  return testing::tensor(shape, recorded(name), dtype);
}

Evaluation evaluate_as_given(const Tensor& output, const Loss& loss, const Tensor& target) {
  Graph graph;
  Shape shape = to_shape(output.shape());
  shape[0] = "batch";
  graph.set_outputs({graph.input("output", float64, shape)});
  return evaluate(graph, loss, {{"output", output}, {"target", target}},
                  {.batch_size = 7, .classification = {.top_k = 2}});
}

void check_classification(const std::string& task, const ClassificationMetrics& all) {
  std::vector<double> classes, areas;
  for (const ClassMetrics& one : all.classes) {
    classes.insert(classes.end(), {one.precision, one.recall, one.f1, double(one.support)});
    if (one.roc_auc) areas.push_back(*one.roc_auc);
  }
  check_recorded(task + " accuracy", {all.accuracy});
  check_recorded(task + " means", {all.precision, all.recall, all.f1, all.roc_auc.value()});
  check_recorded(task + " classes", classes);
  check_recorded(task + " areas", areas);
  check_recorded(task + " confusion", all.confusion.value().to_vector<double>());
}

}  // namespace

TEST_CASE("a classifier's metrics agree with scikit-learn") {
  const Evaluation result =
      evaluate_as_given(recorded_tensor("logits", {23, 5}), Loss::cross_entropy(),
                        recorded_tensor("labels", {23}, uint8));
  check_recorded("cross-entropy", {result.loss});
  check_recorded("top 2", {result.classification.value().top_k_accuracy});
  check_classification("five classes", *result.classification);
  CHECK(result.accuracy == result.classification->accuracy);
  CHECK_FALSE(result.regression);
}

TEST_CASE("a binary classifier's metrics agree with scikit-learn") {
  Graph graph;
  const Var logits = graph.constant(recorded_tensor("logits", {23, 5}));
  const Tensor logit = testing::run(narrow(logits, 1, 1, 1));
  const Tensor target = testing::run(equal(graph.constant(recorded_tensor("labels", {23})), 1));
  const Loss of_probabilities("log loss", [](Graph& model) {
    return log_loss(sigmoid(model["output"]), model.input("target", float64, {"batch", 1}));
  });
  for (const Loss& loss : {Loss::binary_cross_entropy(), of_probabilities}) {
    check_classification("two classes",
                         evaluate_as_given(logit, loss, target).classification.value());
  }
}

TEST_CASE("a regression's metrics agree with scikit-learn, even far from zero") {
  const Tensor predictions = recorded_tensor("predictions", {23, 2});
  const Tensor targets = recorded_tensor("targets", {23, 2});
  for (const RegressionMetrics& all :
       {regression_metrics(predictions, targets),
        evaluate_as_given(predictions, Loss::mae(), targets).regression.value()}) {
    check_recorded("regression", {all.mse, all.mae, all.r2}, 1e-9);
  }
  const Tensor ones = Tensor::full(float32, {3}, 1);
  CHECK(regression_metrics(ones, ones).r2 == 1);
  CHECK(regression_metrics(Tensor(float32, {3}), ones).r2 == 0);
}

TEST_CASE("classes may lie on any axis, and ignored labels weigh nothing") {
  Graph graph;
  const Var loss = softmax_cross_entropy(graph.input("logits", float64, {"batch", 2, 2}),
                                         graph.input("labels", int32, {"batch", 2}),
                                         {.axis = 1, .ignore_index = 9});
  const Dataset data = {{"logits", testing::tensor({2, 2, 2}, {1, 3, 0, 4, 0, 0, 2, 5})},
                        {"labels", Tensor::from<int>({2, 2}, {0, 0, 1, 9})}};
  const Evaluation result = evaluate(graph, loss, data, {.batch_size = 1});
  CHECK(result.loss == Approx(evaluate(graph, loss, data, {.batch_size = 2}).loss));
  CHECK(result.classification->confusion == Tensor::from<std::int64_t>({2, 2}, {1, 1, 0, 1}));
}

TEST_CASE("a row with a NaN is never right, and equal scores favour the earlier class") {
  const ClassificationMetrics all =
      classification_metrics(testing::tensor({3, 2}, {NAN, 0, 1, 1, 1, 1}),
                             Tensor::from<int>({3}, {0, 0, 1}), {.top_k = 1});
  CHECK(all.accuracy == 1.0 / 3);
  CHECK(all.top_k_accuracy == 1.0 / 3);
  CHECK_FALSE(all.roc_auc);
}

TEST_CASE("figures that would take too much memory are left out") {
  const auto within = [](std::int64_t numbers) {
    return classification_metrics(recorded_tensor("logits", {23, 5}),
                                  recorded_tensor("labels", {23}), {.max_elements = numbers});
  };
  CHECK(within(115).roc_auc);
  CHECK_FALSE(within(114).roc_auc);
  CHECK(within(25).confusion);
  CHECK_FALSE(within(24).confusion);
  CHECK(within(0).f1 == within(115).f1);
}

TEST_CASE("metrics refuse tensors that do not go together") {
  const Tensor scores(float32, {2, 3});
  CHECK_THROWS_WITH(classification_metrics(scores, Tensor(int64, {3})),
                    mentions("do not go together"));
  CHECK_THROWS_WITH(classification_metrics(scores, Tensor::from<int>({2}, {0, 3})),
                    mentions("the label 3 in row 1"));
  CHECK_THROWS_WITH(regression_metrics(scores, Tensor(float32, {2})), mentions("one shape"));
}

TEST_CASE("evaluation leaves the random key of a model that draws as it was") {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch"});
  const Var loss = x + random_normal(graph, x.shape());
  const NamedTensors before = stored_values(graph);
  evaluate(graph, loss, {{"x", Tensor(float32, {3})}});
  CHECK(stored_values(graph) == before);
}
