#include "memory_bound.hpp"

#include <string>

namespace pullback::bench {

Graph build_op(std::string_view name, Layout layout, const Ints& nchw) {
  const bool last = layout == Layout::NHWC;
  Graph graph;
  const Var x = graph.input(
      "x", float32,
      last ? Shape{nchw[0], nchw[2], nchw[3], nchw[1]} : Shape{nchw[0], nchw[1], nchw[2], nchw[3]});
  const auto per_channel = [&](std::string_view role) {
    return graph.parameter(role, float32, {nchw[1]}, init::uniform({.low = 0.5, .high = 1.5}));
  };
  const Var scale = per_channel("scale");
  const Var bias = per_channel("bias");
  const Var mean = per_channel("mean");
  const Var variance = per_channel("variance");

  Var y;
  std::vector<Var> differentiated = {x};
  if (name == "permute") {
    y = permute(x, last ? Ints{0, 3, 1, 2} : Ints{0, 2, 3, 1});
  } else if (name == "affine_channel") {
    y = affine_channel(x, scale, bias, {.layout = layout});
  } else if (name.starts_with("maxout")) {
    y = maxout(x, {.groups = 2, .axis = last ? -1 : 1});
  } else if (name == "batch_norm") {
    y = batch_norm(x, scale, bias, mean, variance, {.layout = layout});
  } else if (name.starts_with("batch_norm training")) {
    y = batch_norm_training(x, scale, bias, mean, variance, {.layout = layout}).y;
    differentiated = {x, scale, bias};
  } else {
    throw Error("There is no memory-bound op called " + std::string(name) + ".");
  }

  std::vector<Var> outputs;
  if (name.ends_with("gradient")) {
    outputs = grad(y, differentiated, graph.input("cotangent", float32, y.shape()));
  }
  outputs.push_back(y);
  graph.set_outputs(outputs);
  return graph;
}

}  // namespace pullback::bench
