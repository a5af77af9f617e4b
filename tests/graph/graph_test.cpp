#include <cmath>

#include <algorithm>
#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("names nest in scopes, are unique and can be looked up") {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", 4});
  {
    const NameScope outer = graph.scope("block");
    const NameScope inner = graph.scope("dense");
    relu(x + graph.parameter("bias", Tensor(float32, {4}))).named("act");
  }
  CHECK(graph["block/dense/bias"].kind() == VarKind::parameter);
  CHECK(graph["block/dense/act"].shape() == Shape{"batch", 4});
  CHECK(graph["block/dense/act"].producer().is("relu"));
  CHECK_FALSE(graph.find("act").exists());
  CHECK_THROWS_WITH(graph["block/dense/bais"], mentions("Did you mean \"block/dense/bias\"?"));
  CHECK_THROWS_WITH(graph.input("x", int32, {}), mentions("taken by the input float32[batch, 4]"));
}

TEST_CASE("handles stay valid when a graph moves, and a clone is independent") {
  Graph first;
  const Var w = first.parameter("w", tensor({1}, {1}));
  Graph second = std::move(first);
  const Graph clone = second.clone();
  second.set_value(w, tensor({1}, {2}));
  CHECK(numbers(w * 3) == Numbers{6});
  CHECK(clone["w"].value().item() == 1);
  CHECK_THROWS_WITH(w + clone["w"], mentions("another graph"));
}

TEST_CASE("operands are promoted, in either order") {
  Graph graph;
  const Var three = graph.constant(tensor({1}, {3}, int32));
  const Var half = graph.constant(tensor({1}, {0.5}));
  CHECK(run(three * half) == tensor({1}, {1.5}));
  CHECK(run(half * three) == tensor({1}, {1.5}));
  CHECK(exp(three).dtype() == float32);
  CHECK_THROWS_WITH(-equal(three, 3), mentions("must be numbers, not bool"));
}

TEST_CASE("a literal takes its tensor's dtype unless that would drop a fraction") {
  Graph graph;
  const Var bytes = graph.input("bytes", uint8, {});
  CHECK((bytes * 2.0).dtype() == uint8);
  CHECK((bytes * 0.5).dtype() == float32);
  CHECK((graph.input("half", float16, {}) * 0.1).dtype() == float16);
  CHECK(numbers(graph.constant(Tensor::scalar(1.0)) * 0.1) == Numbers{0.1});
  CHECK_THROWS_WITH(bytes + 300, mentions("300 does not fit in uint8"));
}

TEST_CASE("every dtype can be declared, moved and cast") {
  for (int index = 0; index < 13; ++index) {
    const auto dtype = static_cast<DType>(index);
    Graph graph;
    const Var x = graph.input("x", dtype, {"n", 2});
    const Feeds feeds = {{x, tensor({2, 2}, {1, 1, 0, 1}, dtype)}};
    CHECK(run(transpose(x), feeds) == tensor({2, 2}, {1, 0, 1, 1}, dtype));
    CHECK(numbers(cast(x, float64) * 2, feeds) == Numbers{2, 2, 0, 2});
  }
}

TEST_CASE("a number that is no enumerator is refused") {
  const DType stray{13};
  Graph graph;
  const Var x = graph.input("x", float32, {2});
  CHECK_THROWS_WITH(Tensor(stray, {2}), mentions("13 is no value of DType"));
  CHECK_THROWS_WITH(graph.input("y", stray, {"n"}), mentions("13 is no value of DType"));
  CHECK_THROWS_WITH(cast(x, stray), mentions("13 is no value of DType"));
  CHECK_THROWS_WITH(to_string(VarKind{5}), mentions("5 is no value of VarKind"));
}

TEST_CASE("a call that fails leaves the graph as it was") {
  Graph graph;
  const Var a = graph.input("a", int32, {2, 3});
  const Var b = graph.input("b", float32, {4});
  const std::string before = to_string(graph);
  CHECK_THROWS_WITH(a + b,
                    "add: float32[2, 3] and float32[4] do not broadcast. Counting from the last "
                    "axis, extents must be equal or 1.");
  CHECK_THROWS_WITH(graph.apply("maxuot", {b}), mentions("Did you mean \"maxout\"?"));
  CHECK_THROWS_WITH(graph.apply("maxout", {b}, {{"group", 2}}),
                    mentions("Did you mean \"groups\"?"));
  CHECK_THROWS_WITH(graph.apply("maxout", {b}, {{"groups", 2.5}}),
                    mentions("groups must be an integer, not 2.5"));
  CHECK_THROWS_WITH(graph.apply("add", {b}), mentions("the input b is missing"));
  CHECK_THROWS_WITH(graph.apply("relu", {b, b}), mentions("too many"));
  CHECK_THROWS_WITH(reshape(b, {"n", 2}), mentions("no input has the symbol \"n\""));
  CHECK_THROWS_WITH(graph.parameter("w", Tensor(int32, {})), mentions("cannot be trained"));
  CHECK(to_string(graph) == before);
}

TEST_CASE("a graph prints one line per variable") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 6});
  graph.set_outputs({maxout(x * 2, {.groups = 3}).named("y")});
  CHECK(to_string(graph) ==
        "input x: float32[n, 6]\n"
        "constant constant_1: float32[] 2\n"
        "mul_2: float32[n, 6] = mul(x, constant_1)\n"
        "y: float32[n, 2] = maxout(mul_2, groups = 3)\n"
        "outputs y\n");
}

TEST_CASE("nothing recurses over a long chain", "[slow]") {
  constexpr int length = 100000;
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const Var rate = graph.constant(Tensor::scalar(0.002));
  Var y = x;
  for (int i = 0; i < length; ++i) y = y + rate * y;
  CHECK(std::ranges::count(to_json(graph), '\n') > std::int64_t{2} * length);
  const Var dx = grad(y, x);
  const Tensor slope = Interpreter(graph, {.optimize = false}).run(dx, {{x, Tensor::scalar(1.0)}});
  CHECK(slope.item() == Approx(std::pow(1.002, length)).epsilon(1e-9));
}

TEST_CASE("a generated name is found, taken and freed like any other") {
  Graph graph;
  const Var x = graph.input("neg_1", float32, {});
  const Var first = -x;
  const Var second = -x;
  CHECK(graph["neg_1"] == x);
  CHECK(graph[first.name()] == first);
  CHECK(graph["neg_2"] == second);
  CHECK_THROWS_WITH(x.named("neg_2"), mentions("is taken"));
  second.named("other");
  CHECK(!graph.find("neg_2").exists());
  CHECK(graph[x.named("neg_2").name()] == x);
}
