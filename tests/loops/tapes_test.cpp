// What loops keep for their gradients, and what their trips cost.
#include <cmath>

#include "loops/programs.hpp"
#include "support/allocations.hpp"
#include "support/limits.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace tapes_test {

TEST_CASE("a loop whose tape does not fit the memory limit checkpoints itself, to the same bits") {
  const std::string form = GENERATE("scan", "while");
  // Each tape would take 3.2 MB.
  const auto [size, trips] = GENERATE(std::pair(2, 200'000), std::pair(400, 1000));
  CAPTURE(form, size);
  Graph graph;
  const Var x = graph.input("x", float64, {size}), w = graph.input("w", float64, {size});
  const Var last = repeated(form, trips, {x},
                            [&](const Vars& s) { return Vars{s[0] + sin(s[0] * w) / trips}; })[0];
  const Vars outputs = {last, grad(square(last), x), grad(last, w)};
  Sampler make;
  const Feeds feeds = {{x, make.floats({size})}, {w, make.floats({size})}};
  const Traffic unlimited(outputs, feeds);
  const std::vector<Tensor>& whole = unlimited.results;
  CHECK_THAT(unlimited.description,
             mentions(size == 2 ? "(16 bytes a trip)" : "copy arrays(3200 bytes"));

  const WithLimits tight({.memory = memory_in_use() + 1'000'000});
  Interpreter interpreter(graph);
  CHECK(interpreter.run(outputs, feeds) == whole);
  CHECK(interpreter.run(outputs, feeds) == whole);
}

TEST_CASE("a replay reads the sequences and repeats the draws of its trips") {
  const bool reverse = GENERATE(false, true);
  Graph graph;
  const Var xs = graph.input("xs", float32, {3000});
  const Var key = graph.input("key", float32, {300});
  const auto step = [&](const Vars& s, const Vars& x) {
    return ScanResult{{sin(s[0] + x[0] * random_uniform(graph, {300}))}};
  };
  const Var slopes = grad(scan({key}, {xs}, step, {.reverse = reverse}).carry[0], xs);
  Sampler make;
  const Feeds feeds = {{xs, make.floats({3000}, -0.01, 0.01).cast(float32)},
                       {key, make.floats({300}).cast(float32)}};
  const Tensor seed = graph["random/key"].value();
  const Tensor whole = Interpreter(graph).run(slopes, feeds);
  graph.set_value(graph["random/key"], seed);
  const WithLimits tight({.memory = memory_in_use() + 1'000'000});
  CHECK(Interpreter(graph).run(slopes, feeds) == whole);
}

TEST_CASE("without a limit, a long scan takes memory as the root of its length") {
  Graph graph;
  const Var x = graph.input("x", float64, {4096});
  const Var y = repeated("scan", 40'000, {x}, [](const Vars& s) { return Vars{sin(s[0])}; })[0];
  CHECK(Interpreter(graph).prepare({{x}, {}, {grad(y, x)}}).arena_bytes() <
        std::size_t{420} * 4096 * 8);
}

TEST_CASE("a linear loop keeps nothing for its gradient") {
  const std::string form = GENERATE("scan", "while");
  Graph graph;
  const Var x = graph.input("x", float64, {500});
  const Var y =
      repeated(form, 10, {x}, [](const Vars& s) { return Vars{s[0] + roll(s[0], 1, 0)}; })[0];
  Plan plan = Interpreter(graph).prepare({{x}, {}, {y, grad(y, x)}});
  CHECK_THAT(plan.describe(), !mentions("tape") && !mentions("copy arrays"));
  CHECK(plan.run({Tensor(float64, {500})})[1] == Tensor::full(float64, {500}, 1024));
}

TEST_CASE("a tape that has grown allocates no more") {
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const Var y = while_loop(
      {x}, [](const Vars& s) { return s[0] < 1e3; },
      [](const Vars& s) { return Vars{s[0] + sqrt(s[0]) * 1e-3}; })[0];
  Plan plan = Interpreter(graph).prepare({{x}, {}, {grad(y, x)}});
  const Tensor far[] = {Tensor::scalar(1.0)}, near[] = {Tensor::scalar(900.0)};
  Tensor outputs[1];
  plan.run(far, outputs);
  CHECK(count_allocations([&] {
          plan.run(near, outputs);
          plan.run(far, outputs);
        }) == 0);
  // The flow of x' = sqrt(x) stretches by the ratio of its speeds.
  check_close(outputs[0], {}, {std::sqrt(1e3)}, 1e-2);
}

// The trips of these loops must not touch their arrays as a whole.
constexpr std::int64_t array_size = 5000, trips = 24;
constexpr std::size_t few_passes = 20 * array_size * sizeof(double);

TEST_CASE("the gradient of lookups in a table adds up in place") {
  const std::string form = GENERATE("scan", "while");
  const std::string lookup =
      GENERATE("gather", "window", "two", "constant", "branch", "inner loop");
  CAPTURE(form, lookup);
  const auto traffic = [&](const std::string& how) {
    Graph graph;
    const Var table = graph.input("table", float64, {array_size});
    const auto step = [&](const Vars& s) {
      const auto entry = [&] { return Vars{gather(table, s[1])}; };
      Var found = entry()[0];
      if (lookup == "window") found = sum(dynamic_slice(table, s[1], {3}));
      if (lookup == "constant") found = table[3] * table[5];
      if (lookup == "two") found = found * gather(table, s[1] + 1);
      if (lookup == "branch") found = cond(s[0] > 0, entry, [&] { return Vars{s[0]}; })[0];
      if (lookup == "inner loop") {
        found = repeated("scan", 2, {s[0]},
                         [&](const Vars& t) { return Vars{sin(t[0]) + entry()[0]}; })[0];
      }
      return Vars{sin(s[0] + found), mod(s[1] * 7 + 3, 50)};
    };
    const Var y = repeated(how, trips, {number(graph, 0.5), from_dim(graph, 1)}, step)[0];
    return Traffic({grad(y, table)}, {{table, Sampler().floats({array_size}, 0, 1)}});
  };
  const Traffic found = traffic(form);
  check_same(found.results, traffic("unrolled").results);
  CHECK(found.bytes < few_passes);
  CHECK_THAT(found.description, !mentions("copy arrays"));
}

TEST_CASE("a carried array is updated in place, and so is its cotangent") {
  const std::string form = GENERATE("scan", "while");
  const std::string update = GENERATE("window", "scatter", "add", "constant", "branch");
  CAPTURE(form, update);
  const auto traffic = [&](const std::string& how) {
    Graph graph;
    const Var first = graph.input("first", float64, {array_size});
    const auto step = [&](const Vars& s) {
      const Var at = s[1] + 1, value = sin(gather(s[0], s[1])) + gather(s[0], at);
      const auto window = [&] { return Vars{dynamic_update_slice(s[0], reshape(value, {1}), at)}; };
      Var next = window()[0];
      if (update == "scatter") next = scatter(s[0], at, value);
      if (update == "constant") next = scatter(s[0], at, sin(s[0][3]));
      if (update == "add") next = scatter(s[0], at, value, {.reduction = ScatterReduction::add});
      if (update == "branch") next = cond(value > 0, window, [&] { return Vars{s[0]}; })[0];
      return Vars{next, at};
    };
    const Var last = repeated(how, trips, {first, from_dim(graph, 0)}, step)[0];
    const Vars outputs = {last, grad(square(last), first)};
    CHECK((how == "unrolled" ||
           Interpreter(graph).prepare({{first}, {}, outputs}).arena_bytes() < few_passes));
    return Traffic(outputs, {{first, Sampler().floats({array_size})}});
  };
  const Traffic found = traffic(form);
  check_same(found.results, traffic("unrolled").results);
  CHECK(found.bytes < few_passes);
  CHECK_THAT(found.description, !mentions("copy arrays"));
}

TEST_CASE("what does not change is computed once, and weights are packed once") {
  const std::string form = GENERATE("scan", "while");
  Graph graph;
  const Var x = graph.input("x", float32, {16, 64}),
            scale = graph.input("scale", float32, {16, 64});
  const Var w = graph.parameter("w", Sampler().floats({64, 64}, -0.2, 0.2).cast(float32));
  const auto step = [&](const Vars& s) { return Vars{tanh(matmul(s[0], w)) * erf(scale)}; };
  const Feeds feeds = {{x, Tensor::full(float32, {16, 64}, 0.5)},
                       {scale, Tensor::full(float32, {16, 64}, 1)}};
  const Var y = repeated(form, 5, {x}, step)[0];
  const Traffic traffic({y}, feeds);
  CHECK(traffic.calls.at("erf") == 1);
  CHECK(traffic.calls.at("pack_weights") == 1);
  CHECK_THAT(Interpreter(graph).prepare({{x, scale}, {}, {y}}).describe(),
             mentions("once: pack_weights"));
  check_same(traffic.results, {run(repeated("unrolled", 5, {x}, step)[0], feeds)}, 1e-5);

  Interpreter interpreter(graph);
  interpreter.run(y, feeds);
  graph.set_value(w, Tensor(float32, {64, 64}));
  CHECK(interpreter.run(y, feeds) == Tensor(float32, {16, 64}));
}

TEST_CASE("what could fail stays in a body that may not run") {
  Graph graph;
  const Var table = graph.input("table", float32, {3}), at = graph.input("at", int64, {});
  const auto step = [&](const Vars& s) { return Vars{s[0] + gather(table, at)}; };
  const Feeds feeds = {{table, tensor({3}, {1, 2, 3})}, {at, Tensor::scalar(std::int64_t{7})}};
  for (const char* form : {"scan", "while"}) {
    CHECK(numbers(repeated(form, 0, {sum(table)}, step)[0], feeds) == Numbers{6});
    CHECK_THROWS_WITH(run(repeated(form, 1, {sum(table)}, step)[0], feeds),
                      mentions("gather: index 7 at position 0 is out of range"));
  }
}

TEST_CASE("plans for other shapes do not share a tape, though only weights fill it") {
  Graph graph;
  const Var w = graph.parameter("w", Tensor::scalar(0.5)), x = graph.input("x", float64, {"n"});
  const Var y = repeated("scan", 2, {w}, [](const Vars& s) { return Vars{square(s[0])}; })[0];
  const Var slope = grad(y * x, w);
  Interpreter interpreter(graph, {.cached_plans = 1});
  for (const std::int64_t size : {1, 2, 3})
    CHECK(interpreter.run(slope, {{x, Tensor::full(float64, {size}, 2)}}).item() == double(size));
}

}  // namespace tapes_test
