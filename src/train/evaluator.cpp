#include "train/evaluator.hpp"

#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/ops/shape.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

// The loss and, for a classifier, how many labels it gets right and how many there are.
std::vector<Var> metrics_of(Var loss) {
  const Node node = loss.producer();
  if (!node.is("softmax_cross_entropy") || !is_integer(node.input(1).dtype())) return {loss};
  const Var labels = cast(node.input(1), int64);
  Var counts = ones_like(labels);
  if (node.has("ignore_index"))
    counts = where(equal(labels, node.integer("ignore_index")), 0, counts);
  const Var guesses = argmax(node.input(0), {.axis = node.axis()});
  return {loss, sum(where(equal(guesses, labels), counts, 0)), sum(counts)};
}

}  // namespace

Evaluator::Evaluator(const Graph& model, const Loss& loss, const Dataset& data,
                     const EvaluateOptions& options)
    : graph_(for_inference(model)),
      objective_(metrics_of(loss.attach(graph_)), {}, {.threads = options.threads}),
      reader_(data, objective_, options.batch_size) {}

Evaluation Evaluator::run() {
  double loss = 0;
  double rows = 0;
  double correct = 0;
  double labels = 0;
  for (std::int64_t batch = 0; batch < reader_.batches(); ++batch) {
    const std::span<const Tensor> metrics = objective_.run(reader_.read(batch));
    const auto weight = static_cast<double>(reader_.rows(batch));
    loss += weight * metrics[0].item();
    rows += weight;
    if (metrics.size() == 1) continue;
    correct += metrics[1].item();
    labels += metrics[2].item();
  }
  return {loss / rows, labels > 0 ? std::optional(correct / labels) : std::nullopt};
}

Evaluation evaluate(const Graph& model, const Loss& loss, const Dataset& data,
                    const EvaluateOptions& options) {
  return Evaluator(model, loss, data, options).run();
}

}  // namespace pullback
