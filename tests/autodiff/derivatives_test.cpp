#include <cmath>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("a gradient has exactly its input's shape") {
  Graph graph;
  const Var small = graph.constant(Tensor::full(float32, {1, 1, 1}, 1));
  CHECK(run(grad(graph.constant(Tensor::full(float32, {3, 4, 5}, 1)) * small, small)) ==
        tensor({1, 1, 1}, {60}));
}

TEST_CASE("a symbol that turns out to be 1 is summed over") {
  Graph graph;
  const Var a = graph.input("a", float32, {"n"});
  const Var b = graph.input("b", float32, {"m"});
  const Var da = grad(a * b, a);
  CHECK(da.shape() == Shape{"n"});
  CHECK(numbers(da, {{a, tensor({1}, {5})}, {b, tensor({3}, {1, 2, 3})}}) == Numbers{6});
  CHECK(numbers(da, {{a, tensor({3}, {5, 5, 5})}, {b, tensor({3}, {1, 2, 3})}}) ==
        Numbers{1, 2, 3});
}

TEST_CASE("gradients are taken for any variables, with a seed, and stop where told") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {1, 2}));
  const Var unused = graph.constant(tensor({1}, {7}));
  const Var inner = x * x;
  const Var y = 3 * inner + x * stop_gradient(x);
  const std::vector<Var> gradients =
      grad(y, {x, inner, unused, y}, graph.constant(tensor({2}, {1, 10})));
  CHECK(numbers(gradients[0]) == Numbers{7, 140});
  CHECK(numbers(gradients[1]) == Numbers{3, 30});
  CHECK(numbers(gradients[2]) == Numbers{0});
  CHECK(numbers(gradients[3]) == Numbers{1, 10});
}

TEST_CASE("derivatives of any order are repetition") {
  Graph graph;
  const Var x = graph.constant(Tensor::scalar(0.5));
  Var y = exp(2 * x);
  for (int order = 1; order <= 6; ++order) {
    y = grad(y, x);
    CHECK(run(y).item() == Approx(std::pow(2, order) * std::exp(1)).epsilon(1e-12));
  }
}

TEST_CASE("differentiation adds only what its results need") {
  Graph graph;
  const Var x = graph.input("x", float32, {4, 3});
  const Var w = graph.parameter("w", Tensor(float32, {3, 2}));
  const Var y = tanh(matmul(x, w));
  graph.set_outputs({y, grad(y, w), jvp({y}, {x}, {x})[0]});
  int products = 0;
  for (const Node& node : graph.nodes()) products += node.is("matmul");
  CHECK(products == 3);
}

TEST_CASE("forward mode, Jacobians and Hessians give the textbook values for any size") {
  Graph graph;
  const Var x = graph.input("x", float64, {"n"});
  const Var v = graph.input("v", float64, {"n"});
  const Feeds feeds = {{x, tensor({2}, {1, 2}, float64)}, {v, tensor({2}, {10, 1}, float64)}};
  const Var y = x * sum(x * x);
  CHECK(jacobian(y, x).shape() == Shape{"n", "n"});
  CHECK(numbers(jacobian(y * v, x), feeds) == Numbers{70, 40, 4, 13});
  CHECK(numbers(jvp({y * v}, {x}, {v})[0], feeds) == Numbers{740, 53});
  CHECK(numbers(hessian(y, x), feeds) == Numbers{10, 6, 6, 14});
  CHECK(numbers(hvp(y, {x}, {v})[0], feeds) == Numbers{106, 74});
  CHECK(numbers(grad(hessian(y, x), x), feeds) == Numbers{12, 12});
}

TEST_CASE("bad requests for derivatives are errors that change nothing") {
  Graph graph;
  const Var x = graph.input("x", float32, {2});
  const Var count = graph.input("count", int32, {3});
  const Var y = x * x;
  const std::string before = to_string(graph);
  CHECK_THROWS_WITH(grad(y, count), mentions("\"count\" is int32[3]"));
  CHECK_THROWS_WITH(grad(y, x, count), mentions("must have its shape, [2]"));
  CHECK_THROWS_WITH(vjp({y}, {x}, {}), mentions("0 cotangents were given for 1"));
  CHECK_THROWS_WITH(jacobian(y, count), mentions("floating-point"));
  CHECK(to_string(graph) == before);
}
