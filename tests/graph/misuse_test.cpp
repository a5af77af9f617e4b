// Calls that would silently mean something else do not compile.
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace misuse_test {

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("a bare list of axes is not taken for an axis and a flag") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 3, 4});
  CHECK(sum(x, {1}).shape() == Shape{2, 4});
  CHECK(sum(x, {0, 1}).shape() == Shape{4});
  CHECK(sum(x, {{0, 1}}).shape() == Shape{4});
  CHECK(sum(x, {0, true}).shape() == Shape{1, 3, 4});
}

TEST_CASE("a variable is no condition, and its logical operators work on elements") {
  STATIC_REQUIRE_FALSE(std::is_constructible_v<bool, Var>);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<Operand, bool>);
  Graph graph;
  const Var x = graph.constant(tensor({4}, {1, 2, 3, 4}));
  CHECK(numbers(x * (x > 1 && x < 4)) == Numbers{0, 2, 3, 0});
  CHECK(numbers(x * (x < 2 || !(x < 4))) == Numbers{1, 0, 0, 4});
}

TEST_CASE("an assignment with an operator changes the handle alone") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {1, 2}));
  Var y = x;
  (((y += 3) *= x) -= 2) /= 2;
  CHECK(numbers(y) == Numbers{1, 4});
  CHECK(numbers(x) == Numbers{1, 2});
}

TEST_CASE("a character is no extent, and a pointer no flag") {
  STATIC_REQUIRE_FALSE(std::is_constructible_v<Dim, char>);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<Attr, int*>);
  CHECK(Dim(std::int8_t{3}) == 3);
}

}  // namespace misuse_test
