#include "autodiff/batching/chunks.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace jacobian_test {

using namespace pullback;
using namespace pullback::testing;

// One backward pass for each element of y.
Var row_by_row(Var y, Var x) {
  Vars rows;
  for (const Var element : unstack(reshape(y, {-1}))) rows.push_back(grad(element, x));
  Shape shape = y.shape();
  shape.insert(shape.end(), x.shape().begin(), x.shape().end());
  return reshape(stack(rows), shape);
}

Plan plan_of(Var y, const Bindings& dims = {}) {
  return Interpreter(y.graph()).prepare({y.graph().inputs(), dims, {y}});
}

double flops_of(const Plan& plan) {
  double total = 0;
  for (const KernelCall& call : plan.calls()) total += call.flops;
  return total;
}

TEST_CASE("a Jacobian is that of one gradient per row, in either mode", "[jacobian]") {
  const std::int64_t inputs = GENERATE(1, 3, 20);
  const std::int64_t outputs = GENERATE(1, 3, 20);
  const bool is_row = GENERATE(false, true);
  Graph graph;
  Sampler make;
  const Var x = graph.constant(make.floats(is_row ? Ints{1, inputs} : Ints{inputs}));
  const Var first = graph.constant(make.floats({inputs, 4}));
  const Var second = graph.constant(make.floats({outputs, 4}));
  const Var y = tanh(linear(sin(matmul(x * x, first)), second, {}));
  const Var matrix = jacobian(y, x), expected = row_by_row(y, x);
  CHECK_THAT(difference(run(matrix), run(expected), 1e-12), Catch::Matchers::Equals(""));
  CHECK_THAT(
      difference(run(grad(square(matrix), first)), run(grad(square(expected), first)), 1e-10),
      Catch::Matchers::Equals(""));
  CHECK_THAT(difference(run(hessian(y, x)), run(row_by_row(grad(y, x), x)), 1e-11),
             Catch::Matchers::Equals(""));
}

TEST_CASE("a Jacobian takes the cheaper mode, once the sizes are known", "[jacobian]") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var first = graph.input("first", float32, {"n", 32});
  const Var second = graph.input("second", float32, {32, "m"});
  const Var matrix = jacobian(matmul(tanh(matmul(x, first)), second), x);
  // Two directions go through the large layer, and the forward pass at most once.
  CHECK(flops_of(plan_of(matrix, {{"n", 2}, {"m", 500}})) <= 2 * 32 * 4 * 500);
  CHECK(flops_of(plan_of(matrix, {{"n", 500}, {"m", 2}})) <= 2 * 32 * 4 * 500);
  for (const auto& [n, m] : {std::pair{1, 2}, {2, 1}, {0, 2}, {2, 0}}) {
    CHECK(run(matrix, {{x, Tensor(float32, {n})},
                       {first, Tensor::full(float32, {n, 32}, 1)},
                       {second, Tensor::full(float32, {32, m}, 2)}}) ==
          Tensor::full(float32, {m, n}, 64));
  }
}

TEST_CASE("a large Jacobian goes in chunks, whose memory does not grow with it", "[jacobian]") {
  const bool is_symbolic = GENERATE(false, true);
  constexpr std::int64_t size = 101, width = 20'000;
  Graph graph;
  const Var x = graph.input("x", float64, {is_symbolic ? Dim("n") : size});
  const Var spread = tile(x, {width / 100}) * range(graph, x.dim(0) * (width / 100));
  const Var y = sum(reshape(cumsum(spread), {width / 100, x.dim(0)}), 0);
  const Var matrix = jacobian(y, x);
  const Bindings dims = is_symbolic ? Bindings{{"n", size}} : Bindings();
  CHECK(plan_of(matrix, dims).arena_bytes() < size * width * 8 / 2);
  const Feeds feeds = {{x, Tensor::full(float64, {size}, 1)}};
  const Var direction = cos(range(graph, x.dim(0), {.dtype = float64}));
  const std::vector<Tensor> products =
      Interpreter(graph).run({matmul(direction, matrix), grad(y, x, direction)}, feeds);
  CHECK_THAT(difference(products[0], products[1], 1e-8), Catch::Matchers::Equals(""));
}

TEST_CASE("all rows of a Jacobian see the draws of the forward pass", "[jacobian]") {
  Graph graph;
  const Var x = full(graph, float64, {40}, 1);
  const Var dropped = dropout(x, {.training = true});
  const Var y = GENERATE(false, true) ? concat({dropped, dropped}) : dropped;
  const std::vector<Tensor> found = Interpreter(graph).run({sum(jacobian(y, x), 1), y});
  CHECK(found[0] == found[1]);
}

TEST_CASE("a tall Jacobian takes reverse mode where forward mode cannot be had", "[jacobian]") {
  Graph graph;
  const Var x = graph.constant(tensor({1}, {2}, float64));
  const Var clipped = custom_gradient(
      {x}, [](const Vars& a) { return a; },
      [](const Vars&, const Vars&, const Vars& dy) { return Vars{clip(dy[0], -1, 1)}; })[0];
  CHECK(numbers(jacobian(clipped * graph.constant(tensor({3}, {0.5, 3, -3})), x)) ==
        Numbers{0.5, 1, -1});
}

TEST_CASE("Jacobians through a loop are right in both modes", "[jacobian]") {
  Graph graph;
  const Var x = graph.constant(tensor({3}, {0.1, 0.2, 0.3}, float64));
  const auto step = [&](const Vars& state, const Vars&) {
    return ScanResult{{sin(state[0]) * x[0] + reverse(state[0])}, state};
  };
  const ScanResult walk = scan({x}, {}, step, {.length = 4});
  for (const Var y : {walk.outputs[0], walk.carry[0], sum(walk.carry[0])})
    CHECK_THAT(difference(run(jacobian(y, x)), run(row_by_row(y, x)), 1e-12),
               Catch::Matchers::Equals(""));
  const Var total = sum(square(walk.carry[0]));
  CHECK_THAT(difference(run(hessian(total, x)), run(row_by_row(grad(total, x), x)), 1e-12),
             Catch::Matchers::Equals(""));
}

TEST_CASE("given seeds go through a derivative in chunks", "[jacobian]") {
  Graph graph;
  const Var x = range(graph, 30'000, {.dtype = float64});
  const Var y = sum(x * x);
  const Var seeds = range(graph, 11, {.dtype = float64});
  const Var slopes = batching::map_in_chunks(
      {seeds}, [&](const Vars& seed) { return Vars{vjp({y}, {x}, seed)[0][1]}; })[0];
  CHECK(numbers(slopes) == Numbers{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20});
  CHECK(std::ranges::any_of(graph.nodes(), [](const Node& node) { return node.is("scan"); }));
}

}  // namespace jacobian_test
