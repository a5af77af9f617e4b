// Models for tests of training.
#pragma once

#include <string>

#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace pullback {

/// y = tanh(x w + b) v, with four examples.
struct SmallNetwork {
  explicit SmallNetwork(DType dtype = float64)
      : x(testing::tensor({4, 2}, {1, 2, -1, 0.5, 0.25, -3, 2, 1}, dtype)),
        target(testing::tensor({4, 1}, {1, -2, 0.5, 0.25}, dtype)) {
    const Var w = graph.parameter("w", testing::tensor({2, 2}, {0.5, -1, 0.25, 0.75}, dtype));
    const Var b = graph.parameter("b", testing::tensor({2}, {0.1, -0.2}, dtype));
    const Var v = graph.parameter("v", testing::tensor({2, 1}, {1.5, -0.5}, dtype));
    graph.set_outputs({matmul(tanh(matmul(graph.input("x", dtype, {"batch", 2}), w) + b), v)});
  }
  Dataset data() const { return {{"x", x}, {"target", target}}; }

  Graph graph;
  Tensor x, target;
};

/// A classifier of three classes, with running statistics and with dropout.
inline Graph noisy_classifier(std::int64_t width = 8, double rate = 0.3) {
  Graph graph;
  const auto vector = [&](const char* name, double value) {
    return graph.parameter(name, float32, {width}, init::constant(value));
  };
  const Var x = graph.input("x", float32, {"batch", 4});
  const Var h = matmul(x, graph.parameter("w", float32, {4, width}, init::normal())).named("h");
  const Var scale = vector("scale", 1);
  const Var bias = vector("bias", 0);
  const Var mean = graph.state("mean", float32, {width}, init::constant(0));
  const Var variance = graph.state("variance", float32, {width}, init::constant(1));
  const Var kept = dropout(batch_norm(h, scale, bias, mean, variance), {.rate = rate});
  graph.set_outputs({matmul(kept, graph.parameter("v", float32, {width, 3}, init::normal()))});
  return graph;
}

inline NamedTensors random_examples(std::int64_t rows, std::uint64_t seed = 0) {
  return {
      {"x", initialize(init::normal(), float32, {rows, 4}, seed, "x")},
      {"target", initialize(init::uniform({.high = 3}), float64, {rows}, seed, "y").cast(int64)}};
}

inline Dataset random_dataset(std::int64_t rows, std::uint64_t seed = 0) {
  const NamedTensors examples = random_examples(rows, seed);
  return {{"x", examples.at("x")}, {"target", examples.at("target")}};
}

/// Parameters and state.
inline NamedTensors stored_values(const Graph& graph) {
  NamedTensors values;
  for (const VarKind kind : {VarKind::parameter, VarKind::state}) {
    for (const Var variable : graph.variables(kind)) values[variable.name()] = variable.value();
  }
  return values;
}

inline void check_same_values(const Graph& actual, const Graph& expected, double tolerance) {
  for (const auto& [name, value] : stored_values(expected)) {
    INFO(name);
    CHECK(testing::difference(actual[name].value(), value, tolerance).empty());
  }
}

}  // namespace pullback
