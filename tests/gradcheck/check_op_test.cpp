// Users' ops, right and wrong, through the public API alone.
#include <limits>

#include "pullback/pullback.hpp"
#include "support/catch.hpp"

namespace check_op_test {

using namespace pullback;
using Failures = std::vector<std::string>;

template <class T>
Kernel cube_kernel(const Binding& op, T offset = 0) {
  return [count = element_count(op.input().shape()).value(), offset](const Buffers& buffers) {
    const T* x = buffers.input<T>();
    for (std::int64_t i = 0; i < count; ++i) buffers.output<T>()[i] = x[i] * x[i] * x[i] + offset;
  };
}

// A right op, for each test to spoil in one way.
OpDef cube(const std::string& name) {
  return {
      .name = "check." + name,
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .infer = [](const Inference& op) -> Types {
        if (op.input().shape().empty()) throw Error("x needs an axis.");
        return {op.input().type()};
      },
      .vjp = [](const Backward& op) -> Gradients { return {op.grad() * 3 * square(op.input())}; },
      .expand = [](const Node& op) -> Results { return {op.input() * square(op.input())}; },
      .kernel =
          [](Binding& op) {
            return op.input().dtype() == float64 ? cube_kernel<double>(op) : cube_kernel<float>(op);
          },
      .samples = [](Sampler& random) -> Samples {
        return {{.inputs = {random.floats({2, 3})}},
                {.inputs = {random.floats({})}, .error = "needs an axis"}};
      }};
}

std::string only_failure(const OpDef& op) {
  const Failures failures = check_op(register_op(op).name);
  CAPTURE(failures);
  REQUIRE(failures.size() == 1);
  return failures.front();
}

TEST_CASE("a right op passes check_op") {
  const Failures failures = check_op(register_op(cube("right")).name);
  CAPTURE(failures);
  CHECK(failures.empty());
}

TEST_CASE("check_op finds a wrong gradient") {
  OpDef op = cube("gradient");
  op.vjp = [](const Backward& node) -> Gradients { return {node.grad() * square(node.input())}; };
  CHECK_THAT(only_failure(op), mentions("sample 0: gradients: ") &&
                                   mentions("The gradient of check.gradient is wrong"));
}

TEST_CASE("check_op finds a gradient whose own gradient is wrong") {
  OpDef op = cube("second_order");
  const auto wrong_square = [](Var x) {
    return custom_gradient(
        {x}, [](const Vars& xs) { return Vars{square(xs[0])}; },
        [](const Vars&, const Vars&, const Vars& cotangents) { return cotangents; })[0];
  };
  op.vjp = [=](const Backward& node) -> Gradients {
    return {node.grad() * 3 * wrong_square(node.input())};
  };
  CHECK_THAT(only_failure(op), mentions("sample 0: gradients: "));
}

TEST_CASE("check_op finds a kernel that differs from the expansion") {
  OpDef op = cube("expansion");
  op.expand = [](const Node& node) -> Results { return {square(node.input())}; };
  CHECK_THAT(only_failure(op), mentions("sample 0: expansion: result 0: element 0 is "));
}

TEST_CASE("check_op finds a rule that changes the result") {
  OpDef op = cube("rule");
  op.simplify = [](const Rewrite& node) -> Results { return {square(node.input())}; };
  CHECK_THAT(only_failure(op), mentions("sample 0: optimised: "));
}

TEST_CASE("check_op finds a kernel that is wrong in float32 alone") {
  OpDef op = cube("float32");
  op.kernel = [](Binding& node) {
    return node.input().dtype() == float64 ? cube_kernel<double>(node) : cube_kernel(node, 0.1F);
  };
  CHECK_THAT(only_failure(op), mentions("sample 0: float32: "));
}

TEST_CASE("check_op reports each sample that is accepted or refused against its word") {
  OpDef op = cube("refusals");
  op.samples = [](Sampler& random) -> Samples {
    return {{.inputs = {random.floats({2})}, .error = "expected"},
            {.inputs = {random.floats({})}, .error = "too long"},
            {.inputs = {random.floats({})}}};
  };
  const Failures failures = check_op(register_op(op).name);
  REQUIRE(failures.size() == 3);
  CHECK(failures[0] == R"(sample 0: refusal: expected an error with "expected", but got none)");
  CHECK_THAT(failures[1], mentions(R"("too long", but got: )") && mentions("needs an axis"));
  CHECK_THAT(failures[2], mentions("sample 2: plain run: ") && mentions("needs an axis"));
}

TEST_CASE("an op without samples does not pass check_op, and an unknown one is an error") {
  OpDef op = cube("untested");
  op.samples = {};
  CHECK_THAT(only_failure(op), mentions("check.untested has no valid sample"));
  CHECK_THROWS_WITH(check_op("check.nothing"), mentions("unknown op"));
}

TEST_CASE("a sampler draws integers from any range that has some") {
  using Range = std::numeric_limits<std::int64_t>;
  Sampler random;
  CHECK(random.integers({2}, -3, -3).to_vector<std::int64_t>() == Ints{-3, -3});
  const Ints wide = random.integers({2}, Range::min(), Range::max()).to_vector<std::int64_t>();
  CHECK(wide[0] != wide[1]);
  CHECK_THROWS_WITH(random.integers({2}, 1, 0), mentions("no integers from 1 to 0"));
}

}  // namespace check_op_test
