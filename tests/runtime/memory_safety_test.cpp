// Runs stay inside the memory that was planned for them.
#include <atomic>
#include <chrono>
#include <thread>

#include "pullback/pullback.hpp"
#include "runtime/arena_guard.hpp"
#include "support/run.hpp"

#ifdef PULLBACK_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("an input that borrows the memory of an output is refused") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 2});
  Plan plan = Interpreter(graph).prepare({{x}, {}, {transpose(x)}});
  std::vector<Tensor> outputs = {tensor({2, 2}, {1, 2, 3, 4})};
  const std::vector<Tensor> inputs = {Tensor::borrow(float32, {2, 2}, outputs[0].data())};
  CHECK_THROWS_WITH(plan.run(inputs, outputs), mentions("is also an input"));
  check_close(outputs[0], {2, 2}, {1, 2, 3, 4});
}

TEST_CASE("a kernel that is folded in the middle of a run has no more workers than it was told") {
  const auto count_strays = [](Binding& op) -> Kernel {
    return [threads = op.threads()](const Buffers& buffers) {
      std::atomic<std::int64_t> strays = 0;
      parallel_tasks(16, [&](std::int64_t /*task*/, int worker) {
        // Long enough for a worker that is asleep to join in.
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        if (worker >= threads) ++strays;
      });
      *buffers.output<std::int64_t>() = strays;
    };
  };
  register_op({.name = "test.stray_workers",
               .inputs = {{"x", Role::setting}},
               .infer = [](const Inference& /*op*/) -> Types { return {{int64, {}}}; },
               .no_gradient = "it counts",
               .kernel = count_strays});
  Graph graph;
  const Var x = graph.input("x", int64, {});
  const Var strays = apply_op("test.stray_workers", {x});
  CHECK(Interpreter(graph, {.threads = 4}).run(strays, {{x, tensor({}, {1}, int64)}}).item() == 0);
}

TEST_CASE("a symbolic extent is divided by the largest integer without overflow") {
  constexpr std::int64_t step = std::numeric_limits<std::int64_t>::max();
  CHECK(((Dim("n") - 1) / step + 1).substitute({{"n", 0}}) == 0);
  CHECK((Dim("n") / step).substitute({{"n", 5}}) == 0);
}

#ifdef PULLBACK_ADDRESS_SANITIZER
TEST_CASE("AddressSanitizer sees a kernel step out of its buffers in the arena") {
  const auto probe = [](Binding& op) -> Kernel {
    op.reserve_scratch(10);
    return [](const Buffers& buffers) {
      const auto is_fenced = [](const void* memory, std::size_t bytes) {
        auto* start = static_cast<char*>(const_cast<void*>(memory));
        return __asan_region_is_poisoned(start, bytes + 1) == start + bytes;
      };
      std::fill_n(buffers.output<float>(), 16,
                  is_fenced(buffers.inputs[0], 64) && is_fenced(buffers.outputs[0], 64) &&
                      is_fenced(buffers.scratch, 10));
    };
  };
  register_op({.name = "test.fenced",
               .inputs = {{"x"}},
               .infer = [](const Inference& /*op*/) -> Types { return {{float32, {16}}}; },
               .no_gradient = "it probes",
               .kernel = probe});
  Graph graph;
  const Var x = graph.input("x", float32, {16});
  CHECK(numbers(sum(apply_op("test.fenced", {sin(x)})), {{x, Tensor(float32, {16})}}) ==
        Numbers{16});
}
#endif
