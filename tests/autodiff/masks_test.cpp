#include <algorithm>
#include <cmath>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace masks_test {

TEST_CASE("what where did not choose adds nothing to a derivative of any kind") {
  Graph graph;
  const Var x = graph.input("x", float64, {"n"});
  const Feeds feeds = {{x, tensor({3}, {-1, 0, 4}, float64)}};
  const Var y = where(x > 0, sqrt(x), 0);
  CHECK(numbers(grad(y, x), feeds) == Numbers{0, 0, 0.25});
  CHECK(numbers(jvp({y}, {x}, {Var()})[0], feeds) == Numbers{0, 0, 0.25});
  CHECK(numbers(hvp(y, {x}, {Var()})[0], feeds) == Numbers{0, 0, -1.0 / 32});
  CHECK(numbers(grad(grad(grad(y, x), x), x), feeds) == Numbers{0, 0, 3.0 / 256});
  CHECK(numbers(hessian(y, x), feeds) == Numbers{0, 0, 0, 0, 0, 0, 0, 0, -1.0 / 32});
}

TEST_CASE("a mask follows chains, both branches, shared values and nested choices") {
  Graph graph;
  const Var x = graph.input("x", float64, {3});
  const Feeds feeds = {{x, tensor({3}, {-4, 0, 4}, float64)}};
  const auto slopes = [&](Var y) { return run(grad(y, x), feeds); };
  check_close(slopes(where(x > 0, x * log(x) + softplus(rsqrt(x)) * 0, 0)), {3},
              {0, 0, std::log(4) + 1});
  check_close(slopes(where(equal(x, 0), 1, 1 / x)), {3}, {-1.0 / 16, 0, -1.0 / 16});
  check_close(slopes(where(x > 0, sqrt(x), where(x < 0, sqrt(-x), x))), {3}, {-0.25, 1, 0.25});
  const Var root = sqrt(x);
  check_close(slopes(where(x > 0, root, 0) + where(x > 1, root * root, 0)), {3}, {0, 0, 1.25});
  check_close(slopes(where(x > 0, cast(elu(sqrt(cast(x, float32))), float64), 0)), {3},
              {0, 0, 0.25});
  check_close(slopes(maximum(log(abs(x)), -100)), {3}, {-0.25, 0, 0.25});
}

TEST_CASE("a mask passes through every element-wise op, to second order") {
  int tried = 0;
  for (const OpDef* op : all_ops()) {
    if (op->family != "math" && op->family != "activation") continue;
    const auto is_value = [](const InputSpec& input) { return input.role == Role::value; };
    const auto is_required = [](const AttrSpec& attr) { return !attr.default_value; };
    const auto is_axis = [](const AttrSpec& attr) { return attr.name == "axis"; };
    if (!std::ranges::all_of(op->inputs, is_value) || std::ranges::any_of(op->attrs, is_required) ||
        std::ranges::any_of(op->attrs, is_axis))
      continue;
    INFO(op->name);
    Graph graph;
    const Var x = graph.constant(tensor({2}, {-1, 0.25}, float64));
    const std::vector<Var> operands(op->inputs.size(), sqrt(x));
    const Var y = where(x > 0, apply_op(op->name, operands), 0);
    CHECK(numbers(grad(y, x))[0] == 0);
    CHECK(numbers(hvp(y, {x}, {Var()})[0])[0] == 0);
    CHECK(numbers(jvp({y}, {x}, {Var()})[0])[0] == 0);
    ++tried;
  }
  CHECK(tried > 70);
}

TEST_CASE("a mask follows broadcasting, moves and sums") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const Feeds feeds = {{x, tensor({2}, {-1, 4}, float64)}};
  const auto slopes = [&](Var y) { return numbers(grad(y, x), feeds); };
  const Var ones = full(graph, float64, {3, 1}, 1);
  CHECK(slopes(where(x * ones > 0, sqrt(x) * ones, 0)) == Numbers{0, 0.75});
  CHECK(slopes(where(unsqueeze(x, 1) > 0, transpose(sqrt(x * ones)), 0)) == Numbers{0, 0.75});
  CHECK(slopes(where(x > 0, sum(sqrt(x * ones), {0}), 0)) == Numbers{0, 0.75});
  const Var tail = where(narrow(x, 0, 1, 1) > 0, narrow(sqrt(x), 0, 1, 1), 0);
  CHECK(slopes(tail) == Numbers{0, 0.25});
  CHECK(slopes(grad(tail, x)) == Numbers{0, -1.0 / 32});
  const auto twice = [](Var each) { return concat({each, each}); };
  CHECK(slopes(where(twice(x) > 0, twice(sqrt(x)), 0)) == Numbers{0, 0.5});
}

TEST_CASE("a mask holds inside a loop") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const ScanResult loop = scan({}, {x}, [](const Vars& /*carry*/, const Vars& slices) {
    return ScanResult{{}, {where(slices[0] > 0, sqrt(slices[0]), 0)}};
  });
  CHECK(numbers(grad(loop.outputs[0], x), {{x, tensor({2}, {-1, 4}, float64)}}) ==
        Numbers{0, 0.25});
}

TEST_CASE("NaN from what where chose still shows") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {-1, 4}));
  const Var root = sqrt(x);
  for (const Var y : {where(x < 9, root, 0), where(x > 0, root, 0) + root}) {
    CHECK(std::isnan(numbers(grad(y, x))[0]));
    CHECK(std::isnan(numbers(jvp({y}, {x}, {Var()})[0])[0]));
  }
}

TEST_CASE("a seed that where made can be differentiated by") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {1, 2}));
  const Var seed = where(x > 1, x, 0);
  CHECK(numbers(grad(grad(x * x, x, seed), seed)) == Numbers{2, 4});
}

}  // namespace masks_test
