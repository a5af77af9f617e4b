#include <set>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("only the chosen branch runs, forward and backward") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const Var y = cond(x > 0, [&] { return Vars{sqrt(x)}; }, [&] { return Vars{x * x}; })[0];
  CHECK(numbers(grad(y, x), {{x, tensor({}, {4})}}) == Numbers{0.25});
  CHECK(numbers(grad(y, x), {{x, tensor({}, {-3})}}) == Numbers{-6});
}

TEST_CASE("a scan takes symbolic lengths, outer variables and extents, and survives saving") {
  Graph graph;
  const Var xs = graph.input("xs", float32, {"time", "width"});
  const Var extents = shape_of(xs);
  const ScanResult result =
      scan({zeros_like(sum(xs, {0}))}, {xs}, [&](const Vars& carry, const Vars& x) {
        const Var next = carry[0] * graph.parameter("decay", tensor({}, {0.5})) + x[0];
        return ScanResult{{next}, {reshape(next, slice(extents, {.starts = {1}, .ends = {2}}))}};
      });
  CHECK(result.outputs[0].shape() == Shape{"time", "width"});
  graph.set_outputs(
      {result.outputs[0].named("ys"), grad(result.carry[0], graph["decay"]).named("slope")});

  const Graph loaded = from_json(to_json(graph));
  const Feeds feeds = {{loaded["xs"], tensor({3, 1}, {4, 2, 1})}};
  CHECK(numbers(loaded["ys"], feeds) == Numbers{4, 4, 3});
  CHECK(numbers(loaded["slope"], feeds) == Numbers{6});
}

TEST_CASE("a loop has a gradient, with a bound or without") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const auto doubled = [&](const WhileLoopOptions& options) {
    return while_loop(
        {x}, [](const Vars& s) { return s[0] < 100; }, [](const Vars& s) { return Vars{s[0] * 2}; },
        options)[0];
  };
  const Feeds feeds = {{x, tensor({}, {3})}};
  CHECK(numbers(doubled({}), feeds) == Numbers{192});
  CHECK(numbers(grad(doubled({}), x), feeds) == Numbers{64});
  CHECK(numbers(grad(doubled({.max_iterations = 50}), x), feeds) == Numbers{64});
}

TEST_CASE("loops nest, and are differentiated twice") {
  Graph graph;
  const Var x = graph.constant(Tensor::scalar(2.0));
  const auto repeat_times = [](std::int64_t times, Var start, const std::function<Var(Var)>& step) {
    return scan({start}, {},
                [&](const Vars& carry, const Vars&) { return ScanResult{{step(carry[0])}}; },
                {.length = times})
        .carry[0];
  };
  const Var power = repeat_times(2, ones_like(x), [&](Var outer) {
    return repeat_times(3, outer, [&](Var inner) { return inner * x; });
  });
  CHECK(numbers(power) == Numbers{64});
  CHECK(numbers(grad(grad(power, x), x)) == Numbers{480});
}

TEST_CASE("each step of a loop draws its own random numbers, and the gradient sees the same") {
  Graph graph;
  const Var xs = graph.constant(Tensor::full(float64, {5}, 1));
  const Var ys =
      scan({}, {xs}, [&](const Vars&, const Vars& x) {
        return ScanResult{{},
                          {x[0] * graph.apply("random_uniform", {},
                                              {{"shape", Shape()}, {"dtype", float64}})[0]}};
      }).outputs[0];
  const std::vector<Tensor> results = Interpreter(graph).run({ys, grad(ys, xs)});
  const Numbers draws = results[0].to_vector<double>();
  CHECK(std::set(draws.begin(), draws.end()).size() == 5);
  CHECK(results[1] == results[0]);
}

TEST_CASE("a custom gradient replaces the true one") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {0.25, 1.75}));
  const Var gain = graph.constant("gain", tensor({}, {2}));
  const Var y = custom_gradient(
      {x}, [&](const Vars& xs) { return Vars{round(xs[0]) * gain}; },
      [&](const Vars&, const Vars&, const Vars& cotangents) {
        return Vars{cotangents[0] * gain};
      })[0];
  CHECK(numbers(y) == Numbers{0, 4});
  CHECK(numbers(grad(y * 3, x)) == Numbers{6, 6});
  CHECK_THROWS_WITH(grad(y, gain), mentions("\"gain\", whose gradient is wanted"));
}

TEST_CASE("a body that fails leaves no trace, and its variables do not leak") {
  Graph graph;
  const Var x = graph.input("x", float32, {2});
  const Var flag = graph.input("flag", boolean, {});
  const std::string before = to_string(graph);
  Var leaked;
  CHECK_THROWS_WITH(
      cond(
          flag, [&] { return Vars{leaked = x * graph.parameter("w", tensor({}, {1}))}; },
          [&] { return Vars{sum(x)}; }),
      mentions("float32[2] in then_branch but float32[] in else_branch"));
  CHECK(to_string(graph) == before);
  CHECK_THROWS_WITH(exp(x) + exp(x) + leaked, mentions("made inside a body"));
}

namespace {

// What `build` gives on each of three trips of a scan.
Var on_each_trip(Var x, const std::function<Var()>& build) {
  const auto step = [&](const Vars& carry, const Vars&) { return ScanResult{carry, {build()}}; };
  return scan({x}, {}, step, {.length = 3}).outputs[0];
}

Tensor row_of(const Tensor& rows, std::int64_t index) {
  return rows.rows(index, index + 1).reshape({rows.shape().begin() + 1, rows.shape().end()});
}

}  // namespace

TEST_CASE("a gradient in a loop repeats the draws from outside it, while its own are new") {
  Graph graph;
  const Var x = graph.constant(Tensor::full(float32, {64}, 1));
  const auto scale = [&](const Vars& carry, const Vars&) {
    return ScanResult{{carry[0] * random_uniform(graph, {64})}};
  };
  // Both are linear in x, so at x = 1 they are their own gradients.
  for (const Var y : {dropout(x, {.training = true}), scan({x}, {}, scale, {2}).carry[0]}) {
    const Var trips =
        on_each_trip(x, [&] { return stack({grad(y, x), random_uniform(graph, {64})}); });
    const std::vector<Tensor> results = Interpreter(graph).run({y, trips});
    for (const int trip : {0, 1, 2}) {
      CHECK(row_of(row_of(results[1], trip), 0) == results[0]);
      CHECK(row_of(row_of(results[1], trip), 1) != row_of(row_of(results[1], (trip + 1) % 3), 1));
    }
  }
}

TEST_CASE("a gradient in an inner loop repeats the draws of the outer loop's trip") {
  Graph graph;
  const Var x = graph.constant(Tensor::full(float32, {64}, 1));
  const Tensor trips = run(on_each_trip(x, [&] {
    const Var y = dropout(x, {.training = true});
    return stack({y, mean(on_each_trip(x, [&] { return grad(y, x); }), {0})});
  }));
  for (const int trip : {0, 1, 2})
    CHECK(row_of(row_of(trips, trip), 1) == row_of(row_of(trips, trip), 0));
  CHECK(row_of(trips, 0) != row_of(trips, 1));
}

TEST_CASE("each trip of a while loop multiplies by the same Hessian of a random loss") {
  Graph graph;
  const Var x = graph.constant(Tensor::full(float32, {64}, 1));
  const Var y = dropout(x, {.training = true});
  const Var loss = sum(y * y);
  const Var twice = while_loop(
      {x}, [](const Vars& v) { return sum(v[0]) >= 0; },
      [&](const Vars& v) { return hvp(loss, {x}, v); }, {.max_iterations = 2})[0];
  // The Hessian is diagonal: 8 where y is 2, and 0 where it is dropped.
  const std::vector<Tensor> results = Interpreter(graph).run({twice, y * 32});
  CHECK(results[0] == results[1]);
}

TEST_CASE("a random graph that is spliced into a loop draws anew on each trip") {
  Graph noise, graph;
  noise.set_outputs({random_uniform(noise, {4}).named("noise")});
  const Tensor trips =
      run(on_each_trip(from_dim(graph, 0), [&] { return splice(graph, noise, {})[0]; }));
  CHECK(row_of(trips, 0) != row_of(trips, 1));
}

TEST_CASE("a custom gradient in a loop names the weight that it has no rule for") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const Var gain = graph.parameter("gain", tensor({}, {2}));
  const Var ys = on_each_trip(x, [&] {
    return custom_gradient(
        {x}, [&](const Vars& xs) { return Vars{xs[0] * gain}; },
        [](const Vars&, const Vars&, const Vars& cotangents) { return cotangents; })[0];
  });
  CHECK_THROWS_WITH(grad(ys, gain), mentions("\"gain\", whose gradient is wanted"));
}
