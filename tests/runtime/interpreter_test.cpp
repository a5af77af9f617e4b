#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("the gradient of a sum of squares is twice the input") {
  Graph graph;
  Var x = graph.input("x", float32, {"n"});
  Var dx = grad(sum(x * x), x);
  Interpreter interpreter(graph);
  Tensor result = interpreter.run(dx, {{x, Tensor::from<float>({2}, {3, 4})}});
  std::span<const float> values = result.values<float>();
  CHECK(std::vector(values.begin(), values.end()) == std::vector<float>{6, 8});
}

TEST_CASE("a permutation that is fed or computed has a plan for each value") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 1, 3});
  const Var order = graph.input("order", int32, {3});
  const Var dy = graph.input("dy", float32, {"a", "b", "c"});
  const Var dx = grad(permute(x, order + 0), x, dy);
  const Tensor zeros(float32, {2, 1, 3});
  const Numbers ramp = {0, 1, 2, 3, 4, 5};
  check_close(
      run(dx, {{x, zeros}, {order, tensor({3}, {1, 2, 0}, int32)}, {dy, tensor({1, 3, 2}, ramp)}}),
      {2, 1, 3}, {0, 2, 4, 1, 3, 5});

  Interpreter interpreter(graph);
  const Var y = permute(x, order);
  const auto permuted_by = [&](const Numbers& perm) {
    return interpreter.run(y, {{x, tensor({2, 1, 3}, ramp)}, {order, tensor({3}, perm, int32)}});
  };
  for (int round = 0; round < 2; ++round) {
    check_close(permuted_by({2, 0, 1}), {3, 2, 1}, {0, 3, 1, 4, 2, 5});
    CHECK_THROWS_WITH(permuted_by({0, 0, 1}), mentions(y.name()) && mentions("twice"));
    check_close(permuted_by({1, 0, -1}), {1, 2, 3}, ramp);
  }
}
