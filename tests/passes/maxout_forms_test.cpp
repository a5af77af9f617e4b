#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

// Whether `form` simplifies to a maxout. Either way, its values and its gradients of first and
// second order must stay as they were, on data that is full of ties.
bool becomes_maxout(const std::function<Var(Var)>& form) {
  Graph graph;
  graph.set_outputs({form(graph.input("x", float64, {"batch", 12, 10})).named("y")});
  const Graph simple = simplify(graph);
  const Tensor data = Sampler().integers({3, 12, 10}, 1, 3).cast(float64);
  const auto results = [&](const Graph& model, bool optimize) {
    const Var x = model["x"];
    const Var first = grad(square(model["y"]), x);
    return Interpreter(model, {.optimize = optimize})
        .run({model["y"], first, grad(first * x, x)}, {{x, data}});
  };
  const bool recognized =
      std::ranges::any_of(simple.nodes(), [](const Node& node) { return node.is("maxout"); });
  const std::vector<Tensor> expected = results(graph, false);
  const std::vector<Tensor> actual = results(simple, true);
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK_THAT(difference(actual[i], expected[i], 1e-14), Catch::Matchers::Equals(""));
  return recognized;
}

}  // namespace

TEST_CASE("a max over an axis that was split off is a maxout that shares ties") {
  const auto split = [](const Shape& shape, std::int64_t axis, bool keepdims = false) {
    return becomes_maxout([&](Var x) { return max(reshape(x, shape), {axis, keepdims}); });
  };
  CHECK(split({"batch", 6, 2, 10}, 2));
  CHECK(split({"batch", 4, 3, 10}, -2, true));
  CHECK(split({"batch", 12, 5, 2}, 3));
  CHECK(split({"batch", 12, 2, 5}, 3));
  CHECK_FALSE(split({"batch", 2, 6, 10}, 1));
  CHECK_FALSE(split({"batch", 10, 6, 2}, 3));
}

TEST_CASE("the maximum of the even and the odd channels is a maxout that shares ties") {
  const auto pair = [](std::int64_t axis, std::int64_t a, std::int64_t b, std::int64_t step) {
    return becomes_maxout([&](Var x) {
      return maximum(slice(x, axis, a, to_end, step), slice(x, axis, b, to_end, step));
    });
  };
  CHECK(pair(1, 0, 1, 2));
  CHECK(pair(2, 1, 0, 2));
  CHECK_FALSE(pair(1, 0, 1, 3));
  CHECK_FALSE(pair(1, 2, 3, 2));
  CHECK_FALSE(pair(1, 1, 1, 2));
}
