#include "models.hpp"

#include <map>
#include <string>

namespace pullback::bench {
namespace {

constexpr Layout nhwc = Layout::NHWC;

// The weights whose names start with a prefix, such as "blocks.0.".
class Layer {
 public:
  Layer(Graph& graph, const NamedTensors& weights, std::string prefix = "")
      : graph_(graph), weights_(weights), prefix_(std::move(prefix)) {}

  Layer operator/(const std::string& name) const {
    return {graph_, weights_, prefix_ + name + "."};
  }
  // The members of a list of layers.
  std::vector<Layer> members() const {
    std::vector<Layer> layers;
    while (true) {
      Layer next = *this / std::to_string(layers.size());
      if (!next.exists()) return layers;
      layers.push_back(std::move(next));
    }
  }
  bool exists() const {
    const auto first = weights_.lower_bound(prefix_);
    return first != weights_.end() && first->first.starts_with(prefix_);
  }

  Var parameter(const std::string& name) const {
    return graph_.parameter(prefix_ + name, weights_.at(prefix_ + name));
  }
  Var state(const std::string& name) const {
    return graph_.state(prefix_ + name, weights_.at(prefix_ + name));
  }
  // One of `parts` equal blocks of rows, as a parameter of its own.
  Var parameter(const std::string& name, std::int64_t part, std::int64_t parts) const {
    const Tensor& whole = weights_.at(prefix_ + name);
    Ints shape = whole.shape();
    shape[0] /= parts;
    const auto size = static_cast<std::size_t>(whole.size() / parts);
    const auto rows = whole.values<float>().subspan(static_cast<std::size_t>(part) * size, size);
    return graph_.parameter(prefix_ + name + std::to_string(part), Tensor::from(shape, rows));
  }
  Projection projection() const { return {parameter("weight"), parameter("bias")}; }

 private:
  Graph& graph_;
  const NamedTensors& weights_;
  std::string prefix_;
};

Var dense(Var x, const Layer& layer) {
  const auto [weight, bias] = layer.projection();
  return linear(x, weight, bias);
}

Var perceptron(Var x, const Layer& model, Var (*activation)(Var)) {
  for (const Layer& layer : (model / "hidden").members()) x = activation(dense(x, layer));
  return x;
}

Var tiny_mlp(Var x, const Layer& model) { return perceptron(x, model, tanh); }

Var mlp(Var x, const Layer& model) { return perceptron(x, model, relu); }

Var conv_norm(Var x, const Layer& layer, std::int64_t stride = 1) {
  const Var filters = layer.parameter("conv.weight");
  const auto [scale, bias] = (layer / "norm").projection();
  const Var mean = layer.state("norm.running_mean");
  const Var variance = layer.state("norm.running_var");
  x = conv(x, filters, {.strides = {stride}, .pads = {filters.dim(1).value() / 2}, .layout = nhwc});
  return batch_norm(x, scale, bias, mean, variance, {.layout = nhwc, .unbiased = true});
}

Var maxout_cnn(Var x, const Layer& model) {
  x = permute(x, {0, 2, 3, 1});
  for (const Layer& block : (model / "blocks").members()) {
    x = maxout(conv_norm(x, block), {.groups = 2, .axis = -1});
    x = max_pool(x, {.kernel = {2, 2}, .layout = nhwc});
  }
  const Var scale = model.parameter("scale");
  return flatten(affine_channel(x, scale, model.parameter("shift"), {.layout = nhwc}));
}

Var resnet(Var x, const Layer& model) {
  x = relu(conv_norm(permute(x, {0, 2, 3, 1}), model / "stem"));
  for (const Layer& block : (model / "blocks").members()) {
    const bool widens = (block / "shortcut").exists();
    const Var inner = relu(conv_norm(x, block / "first", widens ? 2 : 1));
    const Var residual = conv_norm(inner, block / "second");
    x = relu(residual + (widens ? conv_norm(x, block / "shortcut", 2) : x));
  }
  return global_average_pool(x, {.keepdims = false, .layout = nhwc});
}

Var normalized(Var x, const Layer& layer) {
  const auto [scale, bias] = layer.projection();
  return layer_norm(x, scale, bias);
}

Var self_attention(Var x, const Layer& layer) {
  const auto part = [&](std::int64_t index) {
    return Projection{layer.parameter("in_proj_weight", index, 3),
                      layer.parameter("in_proj_bias", index, 3)};
  };
  const MultiHeadAttentionWeights weights = {part(0), part(1), part(2),
                                             (layer / "out_proj").projection()};
  return multi_head_attention(x, x, x, weights, {.heads = 4});
}

Var encoder(Var x, const Layer& model) {
  for (const Layer& layer : (model / "layers").members()) {
    x = x + self_attention(normalized(x, layer / "norm1"), layer / "self_attn");
    const Var wide = gelu(dense(normalized(x, layer / "norm2"), layer / "linear1"));
    x = x + dense(wide, layer / "linear2");
  }
  return mean(x, {.axes = {1}});
}

Var recurrent(Var x, const Layer& model) {
  const Layer layer = model / "lstm";
  const RnnWeights weights = {layer.parameter("weight_ih_l0"), layer.parameter("weight_hh_l0"),
                              layer.parameter("bias_ih_l0"), layer.parameter("bias_hh_l0")};
  return lstm(x, weights, {}, {.batch_first = true}).state.hidden;
}

}  // namespace

Graph build_model(std::string_view network, const Shape& input, const NamedTensors& weights) {
  const std::map<std::string_view, Var (*)(Var, const Layer&)> features = {
      {"tiny-mlp", tiny_mlp},  {"mlp", mlp},         {"maxout-cnn", maxout_cnn},
      {"resnet18-32", resnet}, {"encoder", encoder}, {"lstm", recurrent}};
  Graph graph;
  const Layer model(graph, weights);
  const Var x = graph.input("x", float32, input);
  graph.set_outputs({dense(features.at(network)(x, model), model / "dense").named("logits")});
  return graph;
}

}  // namespace pullback::bench
