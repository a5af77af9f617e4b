// Rank, nesting, nodes and memory are bounded.
#include "support/limits.hpp"
#include "embedding/model.hpp"
#include "support/run.hpp"

namespace limits_test {

using namespace pullback;
using namespace pullback::testing;

Var nested(Var x, int depth) {
  if (depth == 0) return -x;
  return cond(x > 0, [&] { return Vars{nested(x, depth - 1)}; }, [&] { return Vars{x}; })[0];
}

TEST_CASE("the rank of tensors, inputs and results is limited, and the limit can be raised") {
  Graph graph;
  const Var x = graph.input("x", float32, Shape(64, 1));
  const auto message = mentions("65 axes are more than the limit rank = 64");
  CHECK_THAT(refusal([] { Tensor(float32, Ints(65, 1)); }), message);
  CHECK_THAT(refusal([&] { graph.input("y", float32, Shape(65, 1)); }), message);
  CHECK_THAT(refusal([&] { unsqueeze(x, 0); }), message);
  CHECK(graph.variables().size() == 1);

  const WithLimits raised({.rank = 65});
  CHECK(run(unsqueeze(x, 0) + 1, {{x, Tensor(float32, Ints(64, 1))}}) ==
        Tensor::full(float32, Ints(65, 1), 1));
}

TEST_CASE("bodies nest as deep as the limit, and no deeper") {
  const WithLimits lowered({.nesting = 3});
  Graph graph;
  const Var x = graph.input("x", float32, {});
  CHECK(numbers(grad(nested(x, 3), x), {{x, Tensor::scalar(2.0F)}}) == Numbers{-1});
  CHECK_THAT(refusal([&] { nested(x, 4); }),
             mentions("4 levels of nesting are more than the limit nesting = 3"));
}

TEST_CASE("nodes count with each of their results and with their bodies") {
  const WithLimits lowered({.nodes = 10});
  Graph graph;
  Var x = graph.input("x", float32, {11});
  const auto message = mentions("11 nodes are more than the limit nodes = 10");
  CHECK_THAT(refusal([&] { unstack(x); }), mentions("more than the limit nodes = 10"));

  const auto chain = [&](int length) {
    const auto step = [&](const Vars& carry, const Vars&) {
      Var y = carry[0];
      for (int i = 0; i < length; ++i) y = sin(y);
      return ScanResult{{y}, {}};
    };
    return scan({x}, {}, step, {.length = 1}).carry[0];
  };
  x = chain(4);
  x = chain(4);
  CHECK_THAT(refusal([&] { sin(x); }), message);
  CHECK(graph.nodes().size() == 2);
}

TEST_CASE("the memory limit is on all that is alive, and what is freed counts no more") {
  const std::int64_t before = memory_in_use();
  const WithLimits lowered({.memory = before + 1000});
  {
    const Tensor first(uint8, {600});
    CHECK(memory_in_use() == before + 600);
    CHECK_THAT(refusal([] { Tensor(uint8, {401}); }),
               mentions("401 bytes") &&
                   mentions("more than the limit memory = " + std::to_string(before + 1000)));
    CHECK(Tensor(uint8, {400}).size() == 400);
  }
  CHECK(memory_in_use() == before);
  CHECK(Tensor(uint8, {1000}).size() == 1000);
}

TEST_CASE("by default nothing larger than the machine's memory is tried") {
  Graph graph;
  const auto message = mentions("the limit memory = " + std::to_string(limits().memory));
  CHECK_THAT(refusal([&] { graph.parameter("w", float32, {1 << 25, 1 << 25}, init::normal()); }),
             message && mentions("parameter \"w\"") && mentions("4503599627370496 bytes"));

  const Var x = graph.input("x", float32, {"n"});
  const Var y = sum(sort(outer(x, x)));
  Interpreter interpreter(graph);
  CHECK_THAT(refusal([&] { interpreter.prepare({{x}, {{"n", 1 << 25}}, {y}}); }),
             message && mentions("with n = 33554432"));
  CHECK(interpreter.run(y, {{x, tensor({2}, {1, 2})}}).item() == 9);
}

TEST_CASE("a plan that cannot fit is refused before its kernels are bound") {
  static bool is_bound = false;
  register_op({.name = "test.notes_binding",
               .inputs = {{"x"}},
               .infer = [](const Inference& op) -> Types { return {op.input().type()}; },
               .no_gradient = "it is a probe",
               .kernel = [](Binding&) -> Kernel {
                 is_bound = true;
                 return [](const Buffers&) {};
               }});
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var y = sum(apply_op("test.notes_binding", {x}));
  const auto prepare = [&](std::int64_t n) { Interpreter(graph).prepare({{x}, {{"n", n}}, {y}}); };
  CHECK_THAT(refusal([&] { prepare(std::int64_t{1} << 45); }), mentions("the limit memory"));
  CHECK_FALSE(is_bound);
  prepare(3);
  CHECK(is_bound);
}

TEST_CASE("a refusal tells its limit, whatever text is put around it") {
  const auto limit_of = [](const auto& body) -> std::optional<Limit> {
    try {
      body();
    } catch (const LimitError& error) {
      return error.limit();
    }
    return {};
  };
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const Var row = graph.input("row", float32, {20});
  const WithLimits lowered({.rank = 1, .nesting = 1, .nodes = 15, .memory = memory_in_use() + 999});
  CHECK(limit_of([&] { unsqueeze(row, 0); }) == Limit::rank);
  CHECK(limit_of([&] { nested(x, 2); }) == Limit::nesting);
  CHECK(limit_of([&] { unstack(row); }) == Limit::nodes);
  CHECK(limit_of([&] { graph.parameter("w", float32, {250}, init::normal()); }) == Limit::memory);

  register_op({.name = "test.wants_too_much",
               .inputs = {{"x"}},
               .infer = [](const Inference&) { return Types(Types().max_size() + 1); },
               .no_gradient = "it is a probe",
               .kernel = [](Binding&) { return Kernel(); }});
  CHECK(limit_of([&] { apply_op("test.wants_too_much", {x}); }) == Limit::system);
}

TEST_CASE("limits that make no sense are refused, and the old ones stay") {
  CHECK_THROWS_WITH(set_limits({.rank = 5, .nesting = -1}), mentions("nesting = -1 is negative"));
  CHECK_THROWS_WITH(set_limits({.nodes = std::int64_t{1} << 32}), mentions("Use up to"));
  CHECK(limits().rank == 64);
}

TEST_CASE("a model and its plans give all of their memory back") {
  const std::int64_t before = memory_in_use();
  predict(varied_model(), 2, 2);
  CHECK(memory_in_use() == before);
}

}  // namespace limits_test
