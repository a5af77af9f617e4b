#include "fine_tuning.hpp"

#include <memory>
#include <numeric>

namespace pullback::bench {
namespace {

constexpr std::int64_t width = 256;

Graph deep_encoder() {
  Graph graph;
  int count = 0;
  const auto dense = [&](Var x, std::int64_t outputs) {
    return linear(x, graph.parameter("w" + std::to_string(count++), float32,
                                     {outputs, x.dim(-1).value()}, init::normal({.std = 0.02})));
  };
  Var x = graph.input("x", float32, {8, 128, width});
  for (int layer = 0; layer < 12; ++layer) {
    const auto heads = [&] {
      return permute(reshape(dense(x, width), {8, 128, 4, width / 4}), {0, 2, 1, 3});
    };
    const Var queries = heads(), keys = heads(), values = heads();
    const Var mixed = reshape(
        permute(scaled_dot_product_attention(queries, keys, values), {0, 2, 1, 3}), x.shape());
    x = layer_norm(x + dense(mixed, width));
    x = layer_norm(x + dense(gelu(dense(x, 4 * width)), width));
  }
  graph.set_outputs({mean(square(dense(x, 1))).named("loss")});
  return graph;
}

}  // namespace

std::function<double()> lora_step(const Graph& language_model, int threads) {
  Ints numbers(512);
  std::iota(numbers.begin(), numbers.end(), 2000);
  const Tensor ids = Tensor::from({4, 128}, numbers), mask = Tensor::full(int64, {4, 128}, 1);
  const auto trainer =
      std::make_shared<Trainer>(add_lora(language_model, "*.[qv]_proj.*"), Loss::next_token(),
                                TrainerOptions{adam(), threads});
  return [=] { return trainer->step({ids, mask, ids}); };
}

std::function<double()> deep_encoder_step(double share, int threads) {
  const Tensor x = initialize(init::normal(), float32, {8, 128, width}, 0, "x");
  const auto start = [&]() -> std::function<double()> {
    const Graph graph = deep_encoder();
    const auto trainer =
        std::make_shared<Trainer>(graph, graph["loss"], TrainerOptions{sgd(), threads});
    return [=] { return trainer->step({x}); };
  };
  if (share < 1) {
    const auto unlimited = start();
    const std::int64_t kept = memory_in_use();
    unlimited();
    const auto intermediate = static_cast<double>(memory_in_use() - kept);
    set_limits({.memory = kept + static_cast<std::int64_t>(share * intermediate)});
  }
  return start();
}

}  // namespace pullback::bench
