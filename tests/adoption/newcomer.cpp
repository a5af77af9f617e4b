// Trains a model on XOR, saves it, loads it again and checks what it has learnt.
#include <cstdio>
#include <pullback/pullback.hpp>
#include <unordered_set>

using namespace pullback;

int main() try {
  Graph model;
  const Var x = model.input("x", float32, {"batch", 2});
  const Var w1 = model.parameter("w1", float32, {16, 2}, init::xavier_normal());
  const Var b1 = model.parameter("b1", float32, {16}, init::constant(0));
  const Var w2 = model.parameter("w2", float32, {2, 16}, init::xavier_normal());
  model.set_outputs({linear(tanh(linear(x, w1, b1)), w2).named("logits")});

  const Tensor points = Tensor::from<float>({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1});
  const Tensor labels = Tensor::from<std::int64_t>({4}, {0, 1, 1, 0});
  Trainer trainer(model, Loss::cross_entropy(), {.optimizer = adam({.learning_rate = 0.05})});
  trainer.fit({{"x", points}, {"target", labels}}, {.epochs = 200});
  save_model(model, "xor.safetensors");

  const Graph loaded = load_model("xor.safetensors");
  const Var classes = argmax(loaded["logits"], {.axis = 1});
  const Tensor predicted = Interpreter(loaded).run(classes, {{loaded["x"], points}});
  std::printf("Pullback %s predicts %s\n", std::string(version()).c_str(),
              to_string(predicted).c_str());
  if (predicted != labels || std::unordered_set<Var>{x, w1, x}.size() != 2) return 1;

  // Exceptions must cross the library's boundary with their types.
  try {
    const Tensor huge(float64, {std::int64_t{1} << 50});
  } catch (const LimitError&) {
    return 0;
  }
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
