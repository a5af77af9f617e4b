// Recurrent layers and attention. Results for `wave` inputs are ONNX Runtime's.
#include <limits>

#include "onnx/model_builder.hpp"
#include "pullback/gradcheck.hpp"

namespace pullback::testing {

TEST_CASE("LSTM follows ONNX's order of gates, biases and peepholes") {
  check_onnx({"LSTM",
              {wave({2, 2, 1}), wave({2, 4, 1}), wave({2, 4, 1}), wave({2, 8}),
               tensor({2}, {2, 1}, int32), wave({2, 2, 1}), wave({2, 2, 1}), wave({2, 3})},
              {{"hidden_size", 1}, {"direction", "bidirectional"}, {"clip", 1.0}}},
             {tensor({2, 2, 2, 1},
                     {0.0426414, 0.0786341, -0.12905, -0.485689, 0.0629242, 0, -0.152349, 0}),
              tensor({2, 2, 1}, {0.0629242, 0.0786341, -0.12905, -0.485689}),
              tensor({2, 2, 1}, {0.0893083, 0.10798, -0.213794, -0.800587})});
}

TEST_CASE("GRU resets before its linear map by default, in either layout") {
  OnnxCall call{"GRU", {wave({2, 1, 1}), wave({1, 6, 1}), wave({1, 6, 2}), wave({1, 12})}};
  check_onnx(call, {tensor({2, 1, 1, 2}, {-0.0983834, -0.0509575, -0.193068, -0.0936361})});
  call.inputs[0] = wave({1, 2, 1});
  call.attributes = {{"linear_before_reset", 1}, {"layout", 1}};
  check_onnx(call, {tensor({1, 2, 1, 2}, {-0.0976335, -0.0341472, -0.190436, -0.0638424})});
}

TEST_CASE("each direction of an RNN has its own activation, which takes the next alpha and beta") {
  check_onnx({"RNN",
              {tensor({2, 1, 1}, {-0.841471, -0.909297}), wave({2, 1, 1}), wave({2, 1, 1})},
              {{"direction", "bidirectional"},
               {"activations", Names{"HardSigmoid", "LeakyRelu"}},
               {"activation_alpha", Numbers{0.3, 0.5}},
               {"activation_beta", Numbers{0.4}}}},
             {tensor({2, 2, 1, 1}, {0.187578, -0.57053, 0.217808, -0.413411}),
              tensor({2, 1, 1}, {0.217808, -0.57053})});
}

TEST_CASE("LSTM and Attention become our own ops, with their symbols and gradients") {
  const Graph graph = Onnx(23)
                          .input("x", {"batch", "length", 2})
                          .stored("w", wave({1, 16, 2}))
                          .stored("r", wave({1, 16, 4}))
                          .stored("axis", int64s({2}))
                          .node("LSTM", {"x", "w", "r"}, {"all"}, {{"layout", 1}})
                          .node("Squeeze", {"all", "axis"}, {"h"})
                          .node("Attention", {"h", "x", "x"}, {"y"},
                                {{"q_num_heads", 2}, {"kv_num_heads", 1}, {"is_causal", 1}})
                          .output("y")
                          .import();
  CHECK(graph["y"].shape() == Shape{"batch", "length", 4});
  const std::vector<Node> nodes = graph.nodes();
  for (const char* op : {"lstm", "scaled_dot_product_attention"})
    CHECK(std::ranges::count_if(nodes, [&](const Node& node) { return node.is(op); }) == 1);
  CHECK(gradcheck({graph["y"]}, {{graph["x"], wave({2, 3, 2})}}).passed);
}

// With queries of zeros, each result is the mean of the values that its query sees.
TEST_CASE("Attention counts positions from the cache, and hides what masks and windows say") {
  const Tensor two(float32, {1, 1, 2, 1}), three(float32, {1, 1, 3, 1});
  const Tensor values = tensor({1, 1, 3, 1}, {1, 2, 6});
  const auto means = [](double a, double b) { return tensor({1, 1, 2, 1}, {a, b}); };
  const std::optional<Tensor> none;
  const onnx::Attributes causal = {{"is_causal", 1}};
  check_onnx({"Attention", {two, three, values}, causal, 23}, {means(1, 1.5)});
  check_onnx(
      {"Attention",
       {two, two, means(2, 6), none, Tensor(float32, {1, 1, 1, 1}), tensor({1, 1, 1, 1}, {1})},
       causal,
       23},
      {means(1.5, 3), three, values});
  check_onnx({"Attention", {two, three, values, none, none, none, int64s({1})}, causal, 24},
             {means(0, 1)});
  check_onnx({"Attention", {two, three, values, tensor({2}, {0, 1}, boolean)}, {}, 24},
             {means(2, 2)});
  check_onnx(
      {"Attention", {two, three, values}, {{"left_window_size", 0}, {"right_window_size", 1}}, 25},
      {means(1.5, 4)});
}

TEST_CASE("Attention gives its scores at each stage") {
  const Tensor query = tensor({1, 1, 1, 1}, {2}), key = tensor({1, 1, 2, 1}, {1, 3});
  const double hidden = -std::numeric_limits<double>::infinity();
  const Numbers stages[] = {
      {1, 3}, {std::tanh(1), std::tanh(3)}, {std::tanh(1) + 5, hidden}, {1, 0}};
  for (int stage = 0; stage < 4; ++stage) {
    check_onnx({"Attention",
                {query, key, key, tensor({2}, {5, hidden})},
                {{"scale", 0.5}, {"softcap", 1.0}, {"qk_matmul_output_mode", stage}},
                23},
               {tensor({1, 1, 1, 1}, {1}), key, key, tensor({1, 1, 1, 2}, stages[stage])});
  }
}

TEST_CASE("RotaryEmbedding turns each head by the angle of its position") {
  check_onnx({"RotaryEmbedding",
              {tensor({1, 1, 4}, {1, 2, 3, 4}), tensor({2, 1}, {1, 0}), tensor({2, 1}, {0, 1}),
               tensor({1, 1}, {1}, int64)},
              {{"num_heads", 2}},
              23},
             {tensor({1, 1, 4}, {-2, 1, -4, 3})});
}

TEST_CASE("LinearAttention decays its state, and corrects what it writes") {
  const Tensor q = tensor({1, 2, 1}, {1, 2}), k = tensor({1, 2, 1}, {1, 1}),
               v = tensor({1, 2, 1}, {4, 6}), past = tensor({1, 1, 1, 1}, {4});
  onnx::Attributes attributes = {{"q_num_heads", 1}, {"kv_num_heads", 1}};
  check_onnx({"LinearAttention",
              {q, k, v, past, Tensor::full(float32, {1, 2, 1}, std::log(0.5)),
               Tensor::full(float32, {1, 2, 1}, 0.5)},
              attributes,
              27},
             {tensor({1, 2, 1}, {3, 7.5}), tensor({1, 1, 1, 1}, {3.75})});
  attributes["update_rule"] = "linear";
  check_onnx({"LinearAttention", {q, k, v}, attributes, 27}, {tensor({1, 2, 1}, {4, 20})});
}

TEST_CASE("CausalConvWithState and TensorScatter go on from their caches") {
  check_onnx({"CausalConvWithState",
              {tensor({1, 1, 1}, {3}), tensor({1, 1, 3}, {100, 10, 1}), std::nullopt,
               tensor({1, 1, 2}, {1, 2})},
              {},
              27},
             {tensor({1, 1, 1}, {123}), tensor({1, 1, 2}, {2, 3})});
  OnnxCall call{"TensorScatter",
                {Tensor(float32, {2, 3}), tensor({2, 2}, {1, 2, 3, 4}), int64s({0, 2})},
                {{"axis", 1}, {"mode", "circular"}},
                24};
  check_onnx(call, {tensor({2, 3}, {1, 2, 0, 4, 0, 3})});
  call.attributes.erase("mode");
  CHECK_THROWS_AS(run_onnx(call, true), Error);
}

}  // namespace pullback::testing
