#include <cmath>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace exact_literals_test {

TEST_CASE("a literal is not rounded to float32 on its way into a float64 result") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const Feeds feeds = {{x, tensor({2}, {1, 1}, float64)}};
  const Var steps = range(graph, 2);
  CHECK(numbers(x * (steps * 0.1), feeds) == Numbers{0, 0.1});
  CHECK(numbers((x > 0) * 1e-60 * x, feeds) == Numbers{1e-60, 1e-60});
  CHECK(numbers(x * where(steps > 0, 0.1, 0.2), feeds) == Numbers{0.2, 0.1});
  CHECK(numbers(cast(steps / 3, float64)) == Numbers{0, 1.0 / 3});
  CHECK(numbers(grad(x * sum(reshape(steps * 0.1 + 0.2, {2, 1}), {1}), x), feeds) ==
        Numbers{0.2, 0.1 + 0.2});
  check_close(run(x * sin(steps * 0.1), feeds), {2}, {0, std::sin(0.1)}, 1e-15);
}

TEST_CASE("float32 that was asked for, or that meets no float64, stays float32") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {1, 1}, float64));
  const Var steps = range(graph, 2);
  CHECK(run(steps * 0.1) == tensor({2}, {0, 0.1}));
  CHECK(numbers(x * (cast(steps, float32) * 0.1)) == Numbers{0, 0.1F});
  CHECK(numbers(x * cast(steps * 0.1, float32)) == Numbers{0, 0.1F});
  CHECK(numbers(x * (steps * 0.1 * graph.constant(tensor({}, {1})))) == Numbers{0, 0.1F});
}

TEST_CASE("a literal stays exact into loops and branches, and through files and simplify") {
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const Var times = range(graph, 2) * 0.1;
  const auto step = [&](const Vars& carry, const Vars& slices) {
    return ScanResult{{carry[0] + x * (slices[0] + sum(times))}};
  };
  const Var looped = scan({x * 0}, {times}, step).carry[0];
  const Var chosen = cond(x > 0, [&] { return Vars{x * max(times)}; }, [&] { return Vars{x}; })[0];
  graph.set_outputs({looped, chosen, grad(looped, x), x * sum(times)});
  const Graph forms[] = {graph.clone(), simplify(graph), from_json(to_json(graph)),
                         from_onnx(to_onnx(graph))};
  for (const Graph& form : forms) {
    const auto value = [&](std::size_t output) {
      return numbers(form.outputs()[output], {{form["x"], tensor({}, {1}, float64)}})[0];
    };
    CHECK(value(0) == 0.1 + 0.2);
    CHECK(value(1) == 0.1);
    CHECK(value(2) == 0.1 + 0.2);
    CHECK(value(3) == 0.1);
  }
}

TEST_CASE("a variable made of literals can be differentiated by and replaced") {
  Graph graph;
  const Var times = range(graph, 2) * 0.5;
  const Var y = square(times * graph.constant(tensor({}, {3}, float64))).named("y");
  graph.set_outputs({y});
  CHECK(numbers(grad(y, times)) == Numbers{0, 9});
  const Graph other = replace_uses(graph, times, graph.constant(tensor({2}, {1, 2})));
  CHECK(numbers(other["y"]) == Numbers{9, 36});
}

}  // namespace exact_literals_test
