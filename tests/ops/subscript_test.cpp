// Brackets on a variable. The expected values are NumPy's, for arange(24).reshape(2, 3, 4).
#include <numeric>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace subscript_test {

using namespace pullback;
using namespace pullback::testing;

Tensor counting(const Ints& shape) {
  Numbers values(element_count(to_shape(shape)).value());
  std::iota(values.begin(), values.end(), 0.0);
  return tensor(shape, values);
}

template <class Body>
void for_fixed_and_symbolic_shapes(const Body& body) {
  for (const Shape& declared : {Shape{2, 3, 4}, Shape{"a", "b", "c"}}) {
    Graph graph;
    const Var x = graph.input("x", float32, declared);
    body(x, [&](Var y, const Ints& shape, const Numbers& values) {
      check_close(run(y, {{x, counting({2, 3, 4})}}), shape, values);
    });
  }
}

TEST_CASE("positions, ranges, new axes and an ellipsis give NumPy's results") {
  for_fixed_and_symbolic_shapes([](Var x, const auto& check) {
    check(x[0], {3, 4}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
    check(x[-1][-2], {4}, {16, 17, 18, 19});
    check(x[{1, 2, 3}], {}, {23});
    check(x[{Slice(), -1}], {2, 4}, {8, 9, 10, 11, 20, 21, 22, 23});
    check(x[{ellipsis, 0}], {2, 3}, {0, 4, 8, 12, 16, 20});
    check(x[{1, ellipsis, Slice(1, 3)}], {3, 2}, {13, 14, 17, 18, 21, 22});
    check(x[{0, Slice({}, {}, -1), Slice(1, {}, 2)}], {3, 2}, {9, 11, 5, 7, 1, 3});
    check(x[{newaxis, 0, Slice({}, 1), newaxis, -1}], {1, 1, 1}, {3});
    check(x[{0, 0, 0, ellipsis, newaxis}], {1}, {0});
    check(x[Slice(5, 9)], {0, 3, 4}, {});
    check(x[{1, 1, Slice(-99, 99, 3)}], {2}, {16, 19});
  });
}

TEST_CASE("positions in variables and lists broadcast, and their axes go where NumPy puts them") {
  for_fixed_and_symbolic_shapes([](Var x, const auto& check) {
    const auto list = [&](const Ints& shape, const Numbers& values) {
      return x.graph().constant(tensor(shape, values, int32));
    };
    const Var i = list({}, {1}), rows = list({3}, {1, 0, -1}), grid = list({2, 1}, {0, 2});
    const Var mask = list({2, 3}, {1, 0, 1, 0, 1, 0}) > 0;
    check(x[{i, i}], {4}, {16, 17, 18, 19});
    check(x[{i, Slice(1, {}), i}], {2}, {17, 21});
    check(x[{0, i, Slice({}, {}, -2)}], {2}, {7, 5});
    check(x[{rows, 0, Slice({}, 2)}], {3, 2}, {12, 13, 0, 1, 12, 13});
    check(x[{Slice(), rows, rows}], {2, 3}, {5, 0, 11, 17, 12, 23});
    check(x[{Slice({}, 1), grid, rows}], {1, 2, 3}, {1, 0, 3, 9, 8, 11});
    check(x[{rows, Slice(1, {}), rows}], {3, 2}, {17, 21, 4, 8, 19, 23});
    check(x[{0, Slice(1, {}), rows}], {3, 2}, {5, 9, 4, 8, 7, 11});
    check(x[{i, Slice(1, {}), rows}], {3, 2}, {17, 21, 16, 20, 19, 23});
    check(x[{Slice(), 0, ellipsis, rows}], {3, 2}, {1, 13, 0, 12, 3, 15});
    check(x[{Slice(), 0, newaxis, rows}], {3, 2, 1}, {1, 13, 0, 12, 3, 15});
    check(x[{newaxis, Slice(), 0, Ints{3, 0}}], {1, 2, 2}, {3, 0, 15, 12});
    check(x[{mask, 1}], {3}, {1, 9, 17});
    check(x[{mask, Slice({}, {}, 3)}], {3, 2}, {0, 3, 8, 11, 16, 19});
  });
}

TEST_CASE("bounds and positions may be symbolic, and equal ranges get equal extents") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Dim& n = x.dim(0);
  const Feeds feeds = {{x, counting({5})}};
  CHECK(x[Slice(2, {})].shape() == x[Slice({}, -2)].shape());
  CHECK(x[Slice(1, -1)].shape() == x[Slice({}, -2)].shape());
  CHECK(numbers(x[Slice({}, n / 2)], feeds) == Numbers{0, 1});
  CHECK(numbers(x[n / 2], feeds) == Numbers{2});
  CHECK(numbers(x[Slice(n - 2, {}, -2)], feeds) == Numbers{3, 1});
  CHECK(run(x[Slice(1, -1)], {{x, counting({0})}}).shape() == Ints{0});
}

TEST_CASE("gradients add up over repeated positions, and a loop's counter is a position") {
  Graph graph;
  const Var x = graph.input("x", float32, {3, 2});
  const Feeds feeds = {{x, counting({3, 2})}};
  const Var y = sum(x[{Ints{2, 0, 2}, 1}]) + square(x[1][0]);
  CHECK(numbers(grad(y, x), feeds) == Numbers{0, 1, 4, 0, 0, 2});
  const ScanResult total =
      scan({graph.constant(0.0f)}, {range(graph, 2)}, [&](const Vars& carry, const Vars& at) {
        return ScanResult{{carry[0] + x[{at[0] + 1, at[0]}]}, {}};
      });
  CHECK(numbers(total.carry[0], feeds) == Numbers{7});
}

TEST_CASE("a bad subscript is named, and leaves the graph as it was") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 3});
  const Var mask = graph.input("mask", boolean, {3});
  const auto refuses = [&](const std::vector<Subscript>& subscripts, const std::string& message) {
    CHECK_THROWS_WITH(subscript(x, subscripts), mentions(message));
    CHECK(graph.variables().size() == 2);
  };
  refuses({Ints{1}, -4}, "x[[1], -4]: index -4 is out of range for axis 1 of float32[2, 3]");
  refuses({2}, "index 2 is out of range");
  refuses({0, 0, Slice(1, {}, 2)}, "x[0, 0, 1::2]: the subscripts take 3 axes");
  refuses({ellipsis, 0, ellipsis}, "only one subscript may be an ellipsis");
  refuses({Slice(0, 1, 0)}, "step of a slice may not be 0");
  refuses({x}, "neither integers nor a bool mask");
  refuses({mask}, "does not have the shape [2]");
  refuses({Var()}, "write Slice()");
  refuses({Ints{0, 1}, Ints{0, 1, 2}}, "broadcast");
}

TEST_CASE("what only the run can know to be out of range fails the run") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 2});
  const Var mask = graph.input("mask", boolean, {"m"});
  const Feeds feeds = {{x, counting({3, 2})}, {mask, tensor({1}, {1}, boolean)}};
  Interpreter interpreter(graph);
  CHECK_THROWS_WITH(interpreter.run(x[3], feeds), mentions("out of range"));
  CHECK_THROWS_WITH(interpreter.run(x[{graph.constant(0), graph.constant(2)}], feeds),
                    mentions("out of range"));
  CHECK_THROWS_AS(interpreter.run(x[mask], feeds), Error);
}

template <class V>
concept Misleads = requires(V x) { x[0] = x; } || requires(V x) { x[0] += 1; } || requires(V x) {
  x[0.5];
} || requires(V x) { x[true]; } || requires(V x) { x[{{1, 3}}]; } || requires(V x) { x[{{}, 0}]; };

TEST_CASE("assigning to a part, and braces in place of a slice, do not compile") {
  STATIC_REQUIRE_FALSE(Misleads<Var>);
}

}  // namespace subscript_test
