// A small model that goes through most of the engine.
#pragma once

#include "pullback/pullback.hpp"

namespace pullback {

/// Convolution, batch norm, dropout, a loop, a float64 product and a shape that depends on a value.
inline Graph varied_model() {
  Graph graph;
  const auto weights = [&](const char* name, const Ints& shape) {
    return graph.parameter(name, float32, shape, init::normal({.std = 0.3}));
  };
  const Var x = graph.input("x", float32, {"batch", 3, 12, 12});
  const Var filters = weights("filters", {16, 3, 3, 3});
  const Var scale = weights("scale", {16});
  const Var bias = weights("bias", {16});
  const Var mean = graph.state("mean", float32, {16}, init::constant(0));
  const Var variance = graph.state("variance", float32, {16}, init::constant(1));
  const Var image = relu(batch_norm(conv(x, filters, {.pads = {1}}), scale, bias, mean, variance));
  const Var features = dropout(flatten(max_pool(image, {.kernel = {4, 4}})));
  const Var dense = weights("dense", {144, 5});
  const Var hidden = cast(matmul(cast(features, float64), cast(dense, float64)), float32);
  const Var logits =
      scan({hidden}, {},
           [](const Vars& carry, const Vars&) { return ScanResult{{tanh(carry[0])}, {}}; },
           {.length = 2})
          .carry[0];
  graph.set_outputs({logits.named("logits"), nonzero(logits > 0).named("positive")});
  return graph;
}

inline Tensor images(std::int64_t batch) {
  return initialize(init::normal(), float32, {batch, 3, 12, 12}, 0, "images");
}

inline std::vector<Tensor> predict(const Graph& model, std::int64_t batch, int threads) {
  return Interpreter(model, {.threads = threads})
      .run(model.outputs(), {{model["x"], images(batch)}});
}

}  // namespace pullback
