#include <algorithm>
#include <cmath>
#include <string>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace forward_test {

using namespace pullback;
using namespace pullback::testing;

Var along_ones(Var y, Var x) { return jvp({y}, {x}, {Var()})[0]; }

std::int64_t count_of(const Graph& graph, std::string_view op) {
  return std::ranges::count_if(graph.nodes(), [&](const Node& node) { return node.is(op); });
}

// How many loops and branches a plan runs.
std::int64_t planned_loops(const Vars& outputs, Var input) {
  const Plan plan = Interpreter(input.graph()).prepare({.inputs = {input}, .outputs = outputs});
  return std::ranges::count_if(plan.calls(), [](const KernelCall& call) {
    return call.op.find("scan") != std::string::npos || call.op.find("loop") != std::string::npos ||
           call.op.find("cond") != std::string::npos;
  });
}

Var repeated(std::int64_t trips, Var start, const std::function<Var(Var)>& step) {
  const auto trip = [&](const Vars& carry, const Vars&) { return ScanResult{{step(carry[0])}}; };
  return scan({start}, {}, trip, {.length = trips}).carry[0];
}

TEST_CASE("tangents add up over variables that depend on each other, and are zero elsewhere") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {1, 2}));
  const Var inner = x * x;
  const Var y = 3 * inner + x * stop_gradient(x);
  const Var ten = full_like(x, 10);
  const Vars tangents = jvp({y, inner, floor(x), ten}, {x, inner, x}, {Var(), ten, Var()});
  CHECK(numbers(tangents[0]) == Numbers{44, 58});
  CHECK(numbers(tangents[1]) == Numbers{14, 18});
  CHECK(numbers(tangents[2]) == Numbers{0, 0});
  CHECK(numbers(tangents[3]) == Numbers{0, 0});
}

TEST_CASE("a layer's tangent takes one product and one slope") {
  Graph graph;
  const Var x = graph.input("x", float32, {4, 3});
  const Var v = graph.input("v", float32, {4, 3});
  const Var y = tanh(matmul(x, graph.input("w", float32, {3, 2})) + graph.input("b", float32, {2}));
  const std::size_t before = graph.nodes().size();
  jvp({y}, {x}, {v});
  CHECK(graph.nodes().size() == before + 2);
}

TEST_CASE("what where did not choose stays out of the tangents after it") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const Feeds feeds = {{x, tensor({2}, {-1, 4}, float64)}};
  const Var positive = where(x > 0, x, 0);
  const Var ones = full(graph, float64, {1, 1}, 1);
  for (const Var y :
       {sqrt(positive), sqrt(maximum(x, 0)), sqrt(clip(x, 0, 9)), sqrt((positive + positive) / 2),
        sqrt(transpose(positive * ones)), sqrt(sum(stack({positive, positive}), 0) / 2),
        sqrt(where(x > 0, x, 0) / 2 + where(x > 1, x, 0) / 2)}) {
    CHECK(numbers(grad(y, x), feeds) == Numbers{0, 0.25});
    CHECK(numbers(along_ones(y, x), feeds) == Numbers{0, 0.25});
    CHECK(numbers(along_ones(along_ones(y, x), x), feeds) == Numbers{0, -1.0 / 32});
  }
}

TEST_CASE("the value that pads has no tangent") {
  Graph graph;
  const Var x = graph.constant(tensor({1}, {3}));
  CHECK(numbers(along_ones(pad(x * x, {1, 1}, {.value = 7}), x)) == Numbers{0, 6, 0});
}

TEST_CASE("forward mode through a scan needs no memory for its trips") {
  const auto bytes = [](std::int64_t trips) {
    Graph graph;
    const Var x = graph.input("x", float64, {256});
    const Var y = repeated(trips, x, [&](Var each) { return sin(each) + x; });
    return Interpreter(graph)
        .prepare({.inputs = {x}, .outputs = {y, along_ones(y, x)}})
        .arena_bytes();
  };
  CHECK(bytes(10000) == bytes(100));
}

TEST_CASE("a loop runs once for its value and its tangents") {
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const Feeds feeds = {{x, Tensor::scalar(2.0)}};
  const auto times_x = [&](const Vars& state) { return Vars{state[0] * x}; };
  const Var cubes[] = {repeated(2, x, [&](Var each) { return each * x; }),
                       while_loop(
                           {x}, [](const Vars& state) { return state[0] < 5; }, times_x)[0],
                       cond(x > 0, [&] { return Vars{x * x * x}; }, [&] { return Vars{x}; })[0]};
  for (const Var cube : cubes) {
    const Var y = cube * cube;
    const Var first = along_ones(y, x);
    const Var second = along_ones(first, x);
    CHECK(numbers(stack({y, first, second}), feeds) == Numbers{64, 192, 480});
    CHECK(planned_loops({y, first}, x) == 1);
    CHECK(planned_loops({y, first, second}, x) == 1);
    // Here the tangent cannot start before the value is there.
    CHECK(numbers(jvp({y}, {x}, {cube})[0], feeds) == Numbers{1536});
  }
}

TEST_CASE("loops that only start alike stay apart") {
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const auto scaled = [&](std::int64_t trips, Var factor) {
    return repeated(trips, x, [&](Var each) { return each * factor; });
  };
  const Var other = x + 1;
  const Vars values = {scaled(2, other), scaled(3, x),
                       repeated(2, x, [&](Var each) { return each + x; })};
  CHECK(numbers(stack({values[0], values[1], values[2], along_ones(scaled(2, x), x)}),
                {{x, Tensor::scalar(2.0)}}) == Numbers{18, 16, 6, 12});
}

TEST_CASE("only the variables of a loop that move get tangents") {
  Graph graph;
  const Var x = graph.input("x", float64, {"n"});
  const Var zero = graph.constant(0.0);
  // x reaches the first variable on the third trip. The clock starts where sqrt has no slope.
  const auto step = [&](const Vars& carry, const Vars& slices) {
    return ScanResult{{carry[1], carry[2], slices[0] * slices[0] + sqrt(carry[3]), carry[3] + 1},
                      {carry[3], carry[0]}};
  };
  const ScanResult loop = scan({zero, zero, zero, zero}, {x}, step);
  const Vars tangents = jvp({loop.carry[0], loop.outputs[0], loop.outputs[1]}, {x}, {Var()});
  const Feeds feeds = {{x, tensor({4}, {1, 2, 3, 4}, float64)}};
  CHECK(numbers(tangents[0], feeds) == Numbers{4});
  CHECK(numbers(tangents[1], feeds) == Numbers{0, 0, 0, 0});
  CHECK(numbers(tangents[2], feeds) == Numbers{0, 0, 0, 2});
}

TEST_CASE("an unbounded loop has tangents, nested and after saving") {
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const auto root = [](Var a) {
    return while_loop(
        {a}, [&](const Vars& z) { return abs(z[0] * z[0] - a) > 1e-14 * a; },
        [&](const Vars& z) { return Vars{(z[0] + a / z[0]) / 2}; })[0];
  };
  graph.set_outputs({along_ones(repeated(2, x, root), x)});
  const Graph loaded = from_json(to_json(graph));
  check_close(run(loaded.outputs()[0], {{loaded["x"], Tensor::scalar(16.0)}}), {}, {1.0 / 32},
              1e-12);
}

TEST_CASE("a tangent sees the draws of each trip") {
  Graph graph;
  const Var x = graph.constant(Tensor::full(float32, {16}, 1));
  const Var y = repeated(3, x, [&](Var each) { return each * random_uniform(graph, {16}); });
  for (const bool optimize : {false, true}) {
    const auto results = Interpreter(graph, {.optimize = optimize}).run({y, along_ones(y, x)});
    CHECK(results[0] == results[1]);
  }
}

TEST_CASE("a loop after a factorisation is not transposed") {
  Graph graph;
  const Var a = graph.input("a", float64, {3, 3});
  const Var top = narrow(eigh(a).vectors, 1, 2, 1);
  const Var y = sum(repeated(3, top, [&](Var each) { return sin(each) + top; }) * top);
  const Var tangent = jvp({y}, {a}, {a * a})[0];
  CHECK(count_of(graph, "scan") == 2);
  // The eigenvalues are 1, 1 and 7.
  const Feeds feeds = {{a, tensor({3, 3}, {2, 1, 2, 1, 2, 2, 2, 2, 5}, float64)}};
  check_close(run(tangent, feeds), {}, numbers(sum(grad(y, a) * a * a), feeds), 1e-10);
}

TEST_CASE("a simple eigenvalue has products with its Hessian beside repeated ones") {
  Graph graph;
  const Var a = graph.input("a", float64, {3, 3});
  const Feeds feeds = {{a, tensor({3, 3}, {2, 1, 2, 1, 2, 2, 2, 2, 5}, float64)}};
  for (const Var y : {eigh(a).values[2], square(svd(a).s[0])}) {
    check_close(run(hvp(y, {a}, {a * a})[0], feeds), {3, 3},
                numbers(grad(grad(y, a), a, a * a), feeds), 1e-10);
  }
}

}  // namespace forward_test
