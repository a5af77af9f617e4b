#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

std::string op_names(const Graph& graph) {
  std::string names;
  for (const Node& node : graph.nodes()) names += (names.empty() ? "" : " ") + node.op().name;
  return names;
}

// Simplifies a graph from x to y, and checks on data of both signs that it computes the same.
Graph simplified(Var y, const SimplifyOptions& options = {}) {
  Graph& graph = y.graph();
  graph.set_outputs({y.named("y")});
  Graph simple = simplify(graph, options);
  const Tensor x = Sampler().floats(to_ints(graph["x"].shape()));
  CHECK(difference(run(simple["y"], {{simple["x"], x}}), run(y, {{graph["x"], x}}), 1e-12).empty());
  return simple;
}

struct Layers {
  Var stored(const Ints& shape, double low = -2) {
    const std::string name = "p" + std::to_string(graph.variables().size());
    return trainable ? graph.parameter(name, make.floats(shape, low, 2))
                     : graph.constant(name, make.floats(shape, low, 2));
  }
  Var normalized(Var x, std::int64_t channels, Layout layout) {
    return batch_norm(x, stored({channels}), stored({channels}), stored({channels}),
                      stored({channels}, 0.5), {layout});
  }

  bool trainable = false;
  Graph graph;
  Sampler make;
};

}  // namespace

TEST_CASE("constants fold, equal nodes merge and dead code goes") {
  Graph graph;
  const Var x = graph.input("x", float64, {3});
  const Var c = graph.constant(Tensor::scalar(4.0));
  log(x);
  CHECK(op_names(simplified(tanh(x * 2) + tanh(x * 2) * sqrt(c + 5))) == "mul tanh mul add");
}

TEST_CASE("permutes cancel across ops that do not care, and outputs keep their names") {
  Layers net;
  const Var x = net.graph.input("x", float64, {2, 4, 3, 5});
  SECTION("a three-cycle, three times") {
    const Ints cycle = {0, 2, 3, 1};
    CHECK(op_names(simplified(permute(permute(permute(x, cycle), cycle), cycle))) == "identity");
  }
  SECTION("around channels-last layers") {
    Var y = maxout(relu(permute(x, {0, 2, 3, 1})), {.groups = 2, .axis = -1}) * net.stored({2});
    y = affine_channel(y, net.stored({2}), net.stored({2}), {Layout::NHWC});
    CHECK(op_names(simplified(permute(y, {0, 3, 1, 2}))) == "relu maxout mul affine_channel");
  }
}

TEST_CASE("batch norm folds into affine_channel with any scale") {
  const auto [scale, expected] = GENERATE(std::pair{0.0, 3.0}, std::pair{-2.0, -1.0});
  Graph graph;
  const Var x = graph.input("x", float64, {1, 1});
  const auto one = [&](double value) { return graph.constant(tensor({1}, {value}, float64)); };
  const Graph simple =
      simplified(batch_norm(x, one(scale), one(3), one(1), one(4), {.epsilon = 0}));
  CHECK(op_names(simple) == "affine_channel");
  CHECK(numbers(simple["y"], {{simple["x"], tensor({1, 1}, {5}, float64)}}) == Numbers{expected});
}

TEST_CASE("batch norm folds into the layer before it only where that is right") {
  const Layout layout = GENERATE(Layout::NCHW, Layout::NHWC);
  Layers net;
  const Var x = net.graph.input("x", float64, {2, 4, 5, 4});
  const Var w = net.stored(layout == Layout::NCHW ? Ints{3, 4, 3, 2} : Ints{3, 3, 2, 4});
  const Var h = conv(x, w, {.bias = net.stored({3}), .layout = layout});
  SECTION("a convolution") {
    CHECK(op_names(simplified(relu(net.normalized(h, 3, layout)))) == "conv relu");
  }
  SECTION("not one whose result is used again") {
    CHECK(op_names(simplified(net.normalized(h, 3, layout) + h)) == "conv affine_channel add");
  }
  SECTION("not one whose channels lie elsewhere") {
    const Layout other = layout == Layout::NCHW ? Layout::NHWC : Layout::NCHW;
    CHECK(op_names(simplified(net.normalized(h, h.dim(other == Layout::NCHW ? 1 : -1).value(),
                                             other))) == "conv affine_channel");
  }
  SECTION("weights that another layer shares stay as they are") {
    CHECK(op_names(simplified(net.normalized(h, 3, layout) + conv(x, w, {.layout = layout}))) ==
          "conv conv add");
  }
  SECTION("a product, along its columns") {
    const Var product = matmul(x, net.stored({4, 4}), {.transpose_b = GENERATE(false, true)});
    CHECK(op_names(simplified(net.normalized(product, 4, layout))) ==
          (layout == Layout::NHWC ? "matmul" : "matmul affine_channel"));
  }
}

TEST_CASE("parameters stay parameters, and fold into new ones on request") {
  Layers net{.trainable = true};
  const Var y = net.normalized(matmul(net.graph.input("x", float64, {2, 4}), net.stored({4, 3})), 3,
                               Layout::NCHW);
  CHECK(simplified(y).parameters().size() == 5);
  Graph folded = simplified(y, {.fold_parameters = true});
  CHECK(op_names(folded) == "matmul");
  CHECK(freeze(folded, "folded_*").size() == 2);
  CHECK(unfreeze(folded, "*").size() == 2);
}

TEST_CASE(
    "a plan folds batch norm once per change of the weights, and runs a ReLU in the same pass") {
  Layers net{.trainable = true};
  const Var x = net.graph.input("x", float64, {2, 3, 4});
  const Var y = net.normalized(x, 3, Layout::NCHW);
  const Var activated = relu(y);
  Interpreter interpreter(net.graph);
  const auto each_run = [&](const std::vector<Var>& outputs) {
    const std::string steps = interpreter.prepare({{x}, {}, outputs}).describe();
    return steps.substr(steps.find('\n', steps.rfind("once: ")) + 1);
  };
  CHECK(each_run({y}).starts_with("affine_channel("));
  CHECK(each_run({activated}).starts_with("affine_channel+relu("));
  CHECK_THAT(each_run({activated, y}), mentions("-> float64[2, 3, 4], float64[2, 3, 4]"));

  const Feeds feeds = {{x, net.make.floats({2, 3, 4})}};
  const Tensor before = interpreter.run(activated, feeds);
  net.graph.set_value(net.graph.parameters()[1], net.make.floats({3}));
  CHECK_FALSE(interpreter.run(activated, feeds) == before);
  CHECK(interpreter.run(activated, feeds) == run(activated, feeds));
}

TEST_CASE("a channels-first network permutes no activation between its layers") {
  Layers net{.trainable = true};
  const Var x = net.graph.input("x", float64, {7, 2, 9, 9});
  Var y = x;
  for (int layer = 0; layer < 2; ++layer) {
    y = conv(y, net.stored({4, 2, 2, 2}));
    y = batch_norm_training(y, net.stored({4}), net.stored({4}), net.stored({4}), net.stored({4}))
            .y;
    y = max_pool(maxout(relu(y)), {.kernel = {2, 2}, .strides = {1, 1}});
  }
  const std::string steps =
      Interpreter(net.graph).prepare({{x}, {}, grad(square(y), net.graph.parameters())}).describe();
  int permutes = 0;
  for (std::size_t at = 0; (at = steps.find("permute(float64[7,", at + 1)) != std::string::npos;)
    ++permutes;
  INFO(steps);
  CHECK(permutes == 1);
}

TEST_CASE("folding parameters takes none of them for a literal") {
  Graph graph;
  const Var x = graph.input("x", float64, {2, 3});
  const Var one = graph.parameter("one", Tensor::scalar(1.0));
  const auto check_kept = [](Var y, const std::string& ops) {
    const Graph folded = simplified(y, {.fold_parameters = true});
    CHECK(op_names(folded) == ops);
    CHECK(folded.parameters().size() == 1);
  };
  SECTION("a factor") { check_kept(x * one, "mul"); }
  SECTION("a factor that is folded first") { check_kept(x * sqrt(one), "mul"); }
  SECTION("an exponent") { check_kept(pow(x, one), "pow"); }
  SECTION("an epsilon") {
    check_kept(x * rsqrt(mean(x * x, {-1, true}) + one), "mul mean add rsqrt mul");
  }
}
