// Constants from C++ numbers.
#include <limits>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace number_test {

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("a number keeps its precision as a constant") {
  Graph graph;
  CHECK(graph.constant(0.1).value() == Tensor::scalar(0.1));
  CHECK(graph.constant(0.1f).value() == Tensor::scalar(0.1f));
  CHECK(graph.constant(0.1, float32).value() == Tensor::scalar(0.1f));
  CHECK(graph.constant(true).value() == Tensor::scalar(true));
  CHECK(graph.constant(std::size_t{3}).value() == Tensor::scalar(std::int64_t{3}));
  const std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  CHECK(graph.constant(largest).value() == Tensor::scalar(largest));
}

TEST_CASE("a number that its dtype cannot hold is refused") {
  Graph graph;
  CHECK_THROWS_WITH(graph.constant(0.5, int32), mentions("0.5 does not fit in int32"));
  CHECK_THROWS_AS(graph.constant(300, uint8), Error);
  CHECK_THROWS_AS(graph.constant(1e300, float32), Error);
  CHECK_THROWS_AS(graph.constant(0x1p63, int64), Error);
  CHECK_THROWS_AS(graph.constant(std::numeric_limits<std::uint64_t>::max()), Error);
  CHECK(graph.variables().empty());
}

TEST_CASE("a number serves as the first carry of a loop over either precision") {
  for (const DType dtype : {float32, float64}) {
    Graph graph;
    const Var steps = graph.constant(tensor({2}, {1, 2}, dtype));
    const ScanResult total = scan({graph.constant(0.1)}, {steps}, [](const Vars& c, const Vars& x) {
      return ScanResult{{c[0] + x[0]}, {}};
    });
    CHECK(run(total.carry[0]).item() == 0.1 + 1 + 2);
  }
}

}  // namespace number_test
