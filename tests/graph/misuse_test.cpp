// Calls that would silently mean something else do not compile.
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace misuse_test {

using namespace pullback;
using namespace pullback::testing;

template <class V>
concept TakesBareAxes = requires(V x) { sum(x, {0, 1}); } || requires(V x) { variance(x, {0, 1}); };

TEST_CASE("a bare list of axes is not taken for an axis and a flag") {
  STATIC_REQUIRE_FALSE(TakesBareAxes<Var>);
  Graph graph;
  const Var x = graph.input("x", float32, {2, 3, 4});
  CHECK(sum(x, {1}).shape() == Shape{2, 4});
  CHECK(sum(x, {{0, 1}}).shape() == Shape{4});
  CHECK(sum(x, {0, true}).shape() == Shape{1, 3, 4});
}

TEST_CASE("a character is no extent, and a pointer no flag") {
  STATIC_REQUIRE_FALSE(std::is_constructible_v<Dim, char>);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<Attr, int*>);
  CHECK(Dim(std::int8_t{3}) == 3);
}

}  // namespace misuse_test
