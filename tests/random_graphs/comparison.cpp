#include <fmt/format.h>

#include <cmath>
#include <random>

#include "graph/copy.hpp"
#include "ops/kit/copying.hpp"
#include "random_graphs/random_graph.hpp"

namespace pullback::testing {
namespace {

using Outcome = std::vector<Tensor>;

// Adds, as outputs, the gradients for the inputs and parameters of those names. The cotangents are
// new inputs. A leaf that simplification has dropped has a gradient of zero.
void add_gradients(Graph& graph, const Vars& leaves, DType dtype) {
  Vars outputs = graph.outputs(), cotangents, xs;
  for (const Var y : outputs)
    cotangents.push_back(
        graph.input(fmt::format("cotangent{}", cotangents.size()), dtype, y.shape()));
  for (const Var leaf : leaves) {
    const Var x = graph.find(leaf.name());
    xs.push_back(x.exists() ? x : full(graph, dtype, leaf.shape(), 1));
  }
  for (const Var gradient : vjp(outputs, xs, cotangents)) outputs.push_back(gradient);
  graph.set_outputs(outputs);
}

Tensor mapped(const Tensor& tensor, const std::function<double(double)>& function) {
  std::vector<double> values = tensor.to_vector<double>();
  for (double& value : values) value = function(value);
  return Tensor::from<double>(tensor.shape(), values).cast(tensor.dtype());
}

// The graph itself keeps its state.
Outcome outcome_of(const Graph& graph, const NamedTensors& tensors,
                   const InterpreterOptions& options) {
  const Graph copy = graph.clone();
  return Interpreter(copy, options).run(copy.outputs(), feeds_for(copy, tensors));
}

double largest_gap(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return INFINITY;
  const std::vector<double> left = a.to_vector<double>(), right = b.to_vector<double>();
  double gap = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left[i] == right[i]) continue;
    gap = std::isnan(left[i] - right[i]) ? INFINITY : std::max(gap, std::abs(left[i] - right[i]));
  }
  return gap;
}

class Reference {
 public:
  Reference(const RandomGraph& sample, const Vars& leaves)
      : graph_(with_float_dtype(sample.graph, float64)),
        tensors_(sample.feeds),
        random_(sample.seed) {
    std::size_t index = 0;
    for (const Tensor& y : outcome_of(graph_, tensors_, plain)) {
      tensors_[fmt::format("cotangent{}", index++)] =
          mapped(y.cast(float32), [&](double) { return noise(); });
    }
    add_gradients(graph_, leaves, float64);
    expected_ = outcome_of(graph_, tensors_, plain);
  }

  const Graph& graph() const { return graph_; }
  const NamedTensors& tensors() const { return tensors_; }

  // A result may be off by `precision` times the largest value around, or by as much as the exact
  // one moves when the leaves do by that share. That covers kinks, and cancellation.
  std::string compare(const Outcome& actual, double precision) {
    double scale = 1;
    for (const Tensor& each : expected_)
      scale = std::max(scale, largest_gap(each, Tensor(float64, each.shape())));
    std::vector<double> allowed(expected_.size(), precision * scale);
    for (int trials = 0;; ++trials) {
      std::size_t i = 0;
      while (i < actual.size() && largest_gap(actual[i], expected_[i]) <= allowed[i]) ++i;
      if (i == actual.size()) return "";
      if (trials == 24) {
        return fmt::format("result {} is off by {}, more than {}: {} against {}", i,
                           largest_gap(actual[i], expected_[i]), allowed[i], to_string(actual[i]),
                           to_string(expected_[i]));
      }
      const Outcome moved = perturbed_outcome(precision);
      for (i = 0; i < moved.size(); ++i)
        allowed[i] = std::max(allowed[i], 2 * largest_gap(moved[i], expected_[i]));
    }
  }

 private:
  static inline const InterpreterOptions plain = {.threads = 1, .optimize = false};

  double noise() { return static_cast<double>(random_() >> 40) / (1 << 23) - 1; }

  Outcome perturbed_outcome(double share) {
    const auto moved = [&](const Tensor& value) {
      return mapped(value.cast(float64), [&](double x) { return x * (1 + share * noise()); });
    };
    NamedTensors tensors = tensors_;
    for (auto& entry : tensors) entry.second = moved(entry.second);
    Graph graph = graph_.clone();
    for (const Var parameter : graph.parameters())
      graph.set_value(parameter, moved(parameter.value()));
    return outcome_of(graph, tensors, plain);
  }

  Graph graph_;
  NamedTensors tensors_;
  Outcome expected_;
  std::mt19937_64 random_;
};

// u'(J v) = (J'u)' v, in a graph whose outputs are results and then the gradients for the leaves.
std::string compare_modes(const Graph& reference, const Vars& leaves, const NamedTensors& tensors) {
  Graph graph = reference.clone();
  const Vars all = graph.outputs();
  const Vars ys(all.begin(), all.end() - std::ssize(leaves));
  Vars xs, directions, terms;
  for (const Var leaf : leaves) {
    xs.push_back(graph[leaf.name()]);
    directions.push_back(cos(7 * xs.back()));
    terms.push_back(-sum(all[ys.size() + terms.size()] * directions.back()));
  }
  const Vars tangents = jvp(ys, xs, directions);
  for (std::size_t i = 0; i < ys.size(); ++i)
    terms.push_back(sum(tangents[i] * graph[fmt::format("cotangent{}", i)]));
  graph.set_outputs({sum(stack(terms)) / (1 + max(abs(stack(terms))))});
  const double gap = outcome_of(graph, tensors, {.threads = 1, .poison_memory = true})[0].item();
  return std::abs(gap) < 1e-9 ? "" : fmt::format("it is {} from reverse mode", gap);
}

// The graph under vmap, over some of its inputs and parameters. Its outputs are those of the second
// of three examples, which has their values.
Graph as_one_example(const Graph& source, std::uint64_t seed) {
  Graph graph = source.clone();
  std::mt19937_64 random(seed);
  Vars chosen, stacks;
  // A count that is a symbol lets small examples take the last axis.
  const Var factors = graph.input("factors", float32, {random() % 2 == 0 ? Dim(3) : "examples"});
  for (const Var leaf : source.variables()) {
    if (leaf.kind() != VarKind::input && leaf.kind() != VarKind::parameter) continue;
    if (random() % 2 != 0 && !chosen.empty()) continue;
    chosen.push_back(leaf);
    stacks.push_back(ops::along_axis(factors, 0, leaf.rank() + 1) * graph[leaf.name()]);
  }
  Vars outputs = vmap(stacks, [&](const Vars& example) {
    const auto counterpart = [&](Var leaf) { return graph[leaf.name()]; };
    GraphCopier copier(source, graph, {.keep_names = false, .leaf = counterpart});
    for (std::size_t i = 0; i < chosen.size(); ++i) copier.map(chosen[i], example[i]);
    return copier.copy(source.outputs());
  });
  for (Var& output : outputs) output = output[1];
  graph.set_outputs(outputs);
  return graph;
}

}  // namespace

Feeds feeds_for(const Graph& graph, const NamedTensors& tensors) {
  Feeds feeds;
  for (const Var input : graph.inputs())
    feeds.push_back({input, tensors.at(input.name()).cast(input.dtype())});
  return feeds;
}

std::string find_fault(const RandomGraph& sample) {
  std::string stage = "reference";
  try {
    Vars leaves = sample.graph.inputs();
    for (const Var parameter : sample.graph.parameters()) leaves.push_back(parameter);
    Reference reference(sample, leaves);
    const NamedTensors& tensors = reference.tensors();
    const InterpreterOptions optimized = {.threads = 1, .poison_memory = true};
    const auto require = [](const std::string& mismatch) {
      if (!mismatch.empty()) throw Error(mismatch);
    };

    stage = "float64";
    require(reference.compare(outcome_of(reference.graph(), tensors, optimized), 1e-12));
    stage = "forward";
    require(reference.compare(outcome_of(sample.graph, tensors, optimized), 2e-5));

    // Training simplifies first, so that patterns get the gradients of the ops that they spell.
    stage = "gradient";
    Graph graph = sample.seed % 2 == 0 ? simplify(sample.graph) : sample.graph.clone();
    add_gradients(graph, leaves, float32);
    const Outcome outcome = outcome_of(graph, tensors, optimized);
    require(reference.compare(outcome, 2e-5));

    stage = "jvp";
    require(compare_modes(reference.graph(), leaves, tensors));
    stage = "vmap";
    NamedTensors with_factors = tensors;
    with_factors["factors"] = Tensor::from<float>({3}, {-0.5, 1, 0.7F});
    require(reference.compare(
        outcome_of(as_one_example(graph, sample.seed), with_factors, optimized), 2e-5));

    stage = "saved, on more threads";
    const int threads = sample.seed % 3 == 0 ? 5 : 2;
    if (outcome_of(from_json(to_json(graph)), tensors, {.threads = threads}) != outcome)
      require("the bits differ");
  } catch (const Error& error) {
    return stage + ": " + error.what();
  }
  return "";
}

}  // namespace pullback::testing
