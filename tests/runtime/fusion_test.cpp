// Element-wise fusion changes how often memory is passed over, and no bit of any result.
#include <algorithm>
#include <random>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

std::vector<std::string> calls_of(const Graph& graph, const Vars& outputs) {
  std::vector<std::string> calls;
  const auto note = [&](const KernelCall& call, std::chrono::nanoseconds) {
    calls.push_back(call.op);
  };
  Feeds feeds;
  for (const Var input : graph.inputs())
    feeds.push_back({input, Tensor(input.dtype(), to_ints(input.shape()))});
  Interpreter(graph, {.observer = note}).run(outputs, feeds);
  return calls;
}

// A tangle of element-wise ops and products over [rows, columns], with operands that broadcast.
Vars random_tangle(Graph& graph, std::mt19937& random, bool only_arithmetic) {
  const std::int64_t rows = 1 + static_cast<int>(random() % 70);
  const std::int64_t columns = 1 + static_cast<int>(random() % 150);
  Vars values;
  for (const Ints& shape : {Ints{rows, columns}, {rows, columns}, {columns}, {rows, 1}, {}})
    values.push_back(graph.input("x" + std::to_string(values.size()), float32, to_shape(shape)));
  const Var square = graph.input("square", float32, {columns, columns});
  const auto any = [&] {
    return values[random() % 2 ? values.size() - 1 : random() % values.size()];
  };
  for (std::size_t count = 3 + random() % 60; count > 0; --count) {
    const Var a = any(), b = any();
    const std::function<Var()> ops[] = {
        [&] { return a + b; },
        [&] { return a - b; },
        [&] { return a * b; },
        [&] { return a / (abs(b) + 1); },
        [&] { return maximum(a, b); },
        [&] { return minimum(a, b); },
        [&] { return relu(a); },
        [&] { return sqrt(abs(-a)); },
        [&] { return reshape(flatten(a + values[0], 0) * 0.75, {rows, columns}); },
        [&] { return matmul(a * values[1], square); },
        [&] { return tanh(a); },
        [&] { return where(a < b, a, 0.5); },
        [&] { return cast(cast(a, float64) * 0.1, float32); },
    };
    values.push_back(ops[random() % (only_arithmetic ? 10 : std::size(ops))]());
  }
  return {values.back(), any(), any(), any()};
}

}  // namespace

TEST_CASE("fused loops give the bits of separate ones, on any number of threads") {
  for_each_simd_target([] {
    std::mt19937 random(1);
    for (int trial = 0; trial < 40; ++trial) {
      Graph graph;
      const Vars outputs = random_tangle(graph, random, trial % 2 == 0);
      Sampler make;
      Feeds feeds;
      for (const Var input : graph.inputs())
        feeds.push_back({input, make.floats(to_ints(input.shape()), -1, 1).cast(float32)});
      const auto plain = Interpreter(graph, {.threads = 1, .optimize = false}).run(outputs, feeds);
      const auto fused =
          Interpreter(graph, {.threads = 1 + trial % 5, .poison_memory = true}).run(outputs, feeds);
      INFO("trial " << trial);
      for (std::size_t i = 0; i < outputs.size(); ++i)
        CHECK_THAT(difference(fused[i], plain[i], 0), Catch::Matchers::Equals(""));
    }
  });
}

TEST_CASE("a residual sum and its activation run inside the product before them") {
  Graph graph;
  const Var x = graph.input("x", float32, {8, 8});
  const Var product = matmul(x, x);
  const Var y = relu(product + x);
  using Calls = std::vector<std::string>;
  CHECK(calls_of(graph, {y}) == Calls{"matmul+add+relu"});
  CHECK(calls_of(graph, {y, product}) == Calls{"matmul+add+relu"});
  // The sum reads the product first, so the loops cannot run before it is whole.
  CHECK(calls_of(graph, {product / sum(product)}) == Calls{"matmul", "sum", "div"});
}

TEST_CASE("limits that cross, and a NaN, mean the same inside a product") {
  Graph graph;
  const Var x = graph.input("x", float32, {4, 1});
  const Var product = matmul(x, graph.constant(tensor({1, 2}, {1, -1})));
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Feeds feeds = {{x, tensor({4, 1}, {0.5, 3, 9, nan})}};
  check_close(run(minimum(relu(product), 6), feeds), {4, 2}, {0.5, 0, 3, 0, 6, 0, nan, nan});
  check_close(run(relu(minimum(product, -1)), feeds), {4, 2}, {0, 0, 0, 0, 0, 0, nan, nan});
}
