// Derivatives of loops, against closed forms and against the same steps written out.
#include <cmath>

#include "loops/programs.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace gradients_test {

// Heron's iteration, until it stops changing.
Var root_of(Var a, const WhileLoopOptions& options = {}) {
  return while_loop(
      {a}, [&](const Vars& x) { return abs(x[0] * x[0] - a) > 1e-14 * a; },
      [&](const Vars& x) { return Vars{(x[0] + a / x[0]) / 2}; }, options)[0];
}

TEST_CASE("a loop without a bound has derivatives of any order, in both modes") {
  Graph graph;
  const Var a = graph.input("a", float64, {});
  const Var y = root_of(a), one = number(graph, 1);
  const Var slope = grad(y, a), bend = grad(slope, a);
  const Vars all = {slope,
                    jvp({y}, {a}, {one})[0],
                    bend,
                    jvp({slope}, {a}, {one})[0],
                    grad(jvp({y}, {a}, {one})[0], a),
                    grad(bend, a)};
  for (const bool optimize : {true, false}) {
    Interpreter interpreter(graph, {.optimize = optimize});
    for (const double at : {4.0, 1e6, 2.0}) {
      const double first = 0.5 / std::sqrt(at), second = -0.5 * first / at;
      const Numbers expected = {first, first, second, second, second, -1.5 * second / at};
      const std::vector<Tensor> found = interpreter.run(all, {{a, Tensor::scalar(at)}});
      for (std::size_t i = 0; i < found.size(); ++i)
        CHECK(std::abs(found[i].item() / expected[i] - 1) < 1e-6);
    }
  }
}

TEST_CASE("a loop that takes no trip passes its cotangent on") {
  Graph graph;
  const Var a = graph.input("a", float64, {});
  CHECK(numbers(grad(3 * root_of(a), a), {{a, Tensor::scalar(1.0)}}) == Numbers{3});
}

TEST_CASE("max_iterations ends a loop, and fail_after fails it") {
  Graph graph;
  const Var a = graph.input("a", float64, {});
  const Feeds feeds = {{a, Tensor::scalar(9.0)}};
  const Var cut = root_of(a, {.max_iterations = 1});
  CHECK(numbers(cut, feeds) == Numbers{5});
  CHECK(numbers(grad(cut, a), feeds) == Numbers{0.5});

  const Var guarded = root_of(a, {.fail_after = 3});
  for (const Var each : {guarded, grad(guarded, a)})
    CHECK_THROWS_WITH(run(each, feeds), mentions("still holds after fail_after = 3 trips"));
  CHECK(run(root_of(a, {.fail_after = 0}), {{a, Tensor::scalar(1.0)}}).item() == 1);
  CHECK(run(grad(root_of(a, {.fail_after = 9}), a), feeds) == run(grad(root_of(a), a), feeds));
  CHECK_THROWS_WITH(root_of(a, {.fail_after = -1}), mentions("fail_after = -1 is negative"));
}

TEST_CASE("a bound costs nothing") {
  Graph graph;
  const Var a = graph.input("a", float64, {});
  const Var slope = grad(root_of(a, {.max_iterations = std::int64_t{1} << 40}), a);
  Plan plan = Interpreter(graph).prepare({{a}, {}, {slope}});
  CHECK(plan.arena_bytes() < 100'000);
  check_close(plan.run({Tensor::scalar(4.0)})[0], {}, {0.25}, 1e-12);
}

TEST_CASE("state that only the condition reads does not spoil the gradient") {
  Graph graph;
  const Var x = graph.input("x", float64, {});
  const auto step = [&](const Vars& s) { return Vars{x * x, sqrt(square(x * x - s[0]))}; };
  const auto in_branch = [&](const Vars& s) {
    return cond(x > 0, [&] { return step(s); }, [&] { return s; });
  };
  for (const Step& body : {Step(step), Step(in_branch)}) {
    const Var y =
        while_loop({x, number(graph, 1)}, [](const Vars& s) { return s[1] > 0; }, body)[0];
    CHECK(numbers(grad(y, x), {{x, Tensor::scalar(3.0)}}) == Numbers{6});
  }
}

TEST_CASE("loops in loops and branches differentiate twice as their steps do written out") {
  const std::int64_t size = GENERATE(1, 3, 20, 200);
  const std::string outer = GENERATE("scan", "while"), inner = GENERATE("scan", "while");
  CAPTURE(size, outer, inner);
  const auto results = [&](const std::string& around, const std::string& within) {
    Graph graph;
    const Var x = graph.input("x", float64, {"n"}), w = graph.input("w", float64, {"n"});
    const auto swirl = [&](const Vars& s) { return Vars{s[1], tanh(s[0] * w) + 0.5 * s[1]}; };
    const Vars last = repeated(around, 3, {x, w}, [&](const Vars& s) {
      return cond(
          sum(s[0]) > -1e9, [&] { return repeated(within, 2, s, swirl); }, [&] { return s; });
    });
    const Var y = sum(last[0] * last[1]);
    const Vars first = grad(y, {x, w});
    Sampler make;
    return Interpreter(graph).run({y, first[0], first[1], grad(first[0] * first[1], w)},
                                  {{x, make.floats({size})}, {w, make.floats({size})}});
  };
  check_same(results(outer, inner), results("unrolled", "unrolled"));
}

TEST_CASE("the gradient of a while loop sees the draws of each trip") {
  Graph graph;
  const Var x = graph.constant(Tensor::full(float32, {4}, 1));
  const Var y = repeated("while", 5, {x},
                         [&](const Vars& s) { return Vars{s[0] * random_uniform(graph, {4})}; })[0];
  const std::vector<Tensor> found = Interpreter(graph).run({y, grad(y, x)});
  check_same({found[1]}, {found[0]}, 1e-6);
}

TEST_CASE("a rule that clips is differentiated again in a while loop as in a scan") {
  const auto results = [](const std::string& form) {
    Graph graph;
    const Var x = graph.input("x", float64, {});
    const auto step = [](const Vars& s) {
      return custom_gradient(
          {sin(s[0]) * 2}, [](const Vars& xs) { return xs; },
          [](const Vars&, const Vars&, const Vars& dys) { return Vars{tanh(dys[0])}; });
    };
    const Var slope = grad(square(repeated(form, 3, {x}, step)[0]), x);
    return Interpreter(graph).run({slope, grad(slope, x)}, {{x, Tensor::scalar(0.3)}});
  };
  check_same(results("while"), results("scan"));
  check_same({results("while")[0]}, {results("unrolled")[0]});
}

TEST_CASE("the value and the gradient come from one way out") {
  const std::string form = GENERATE("scan", "while");
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const Var y =
      square(repeated(form, 9, {x}, [&](const Vars& s) { return Vars{sin(s[0]) * x}; })[0]);
  const Plan plan = Interpreter(graph).prepare({{x}, {}, {y, grad(y, x), grad(y * y, x)}});
  INFO(plan.describe());
  CHECK(calls_of(plan, "scan") + calls_of(plan, "while_loop") +
            calls_of(plan, "while_loop_backward") ==
        3);
}

TEST_CASE("a loop's derivatives are saved, loaded and exported") {
  Graph graph;
  const Var a = graph.input("a", float64, {});
  const Var slope = grad(root_of(a), a).named("slope");
  graph.set_outputs({slope, grad(slope, a).named("bend")});
  for (const Graph& copy : {from_json(to_json(graph)), from_onnx(to_onnx(graph))}) {
    Interpreter interpreter(copy);
    const auto at = [&](double value) {
      return interpreter.run(copy.outputs(), {{copy["a"], Tensor::scalar(value)}});
    };
    check_same(at(4), {Tensor::scalar(0.25), Tensor::scalar(-1.0 / 32)}, 1e-9);
    check_same(at(1), {Tensor::scalar(1.0), Tensor::scalar(0.0)});
  }
}

TEST_CASE("under vmap each example goes back over its own trips") {
  Graph graph;
  const Var a = graph.input("a", float64, {"n"});
  const Vars inside = vmap({a}, [](const Vars& x) {
    const Var slope = grad(root_of(x[0]), x[0]);
    return Vars{slope, grad(slope, x[0])};
  });
  const Var outside = grad(vmap({a}, [](const Vars& x) { return Vars{root_of(x[0])}; })[0], a);
  const Feeds feeds = {{a, tensor({3}, {4, 1, 1e4}, float64)}};
  for (const Var slopes : {inside[0], outside})
    check_close(run(slopes, feeds), {3}, {0.25, 1, 0.005});
  for (const Var bends : {inside[1], grad(inside[0], a)})
    check_close(run(bends, feeds), {3}, {-1.0 / 32, 0, -0.25e-6});
}

TEST_CASE("a sum over many trips keeps its accuracy in a narrow dtype") {
  const auto slope = [](DType dtype, std::int64_t size, std::int64_t trips, double each) {
    Graph graph;
    const Var w = graph.input("w", dtype, {size});
    const auto step = [&](const Vars&, const Vars& x) { return ScanResult{{}, {x[0] * w}}; };
    const Var y = scan({}, {full(graph, dtype, {trips}, each)}, step).outputs[0];
    return numbers(grad(y, w), {{w, Tensor::full(dtype, {size}, 1)}})[0];
  };
  CHECK(slope(bfloat16, 1, 1000, 1) == 1000);
  CHECK(slope(float16, 100, 5000, 1) == 5000);
  CHECK(slope(float32, 1, 1'000'000, 0.1) == 100'000);
}

TEST_CASE("an exported loop still fails after fail_after") {
  Graph graph;
  graph.set_outputs({root_of(graph.input("a", float64, {}), {.fail_after = 6})});
  const Graph copy = from_onnx(to_onnx(graph));
  CHECK(run(copy.outputs()[0], {{copy["a"], Tensor::scalar(4.0)}}).item() == Approx(2));
  CHECK_THROWS_WITH(run(copy.outputs()[0], {{copy["a"], Tensor::scalar(1e9)}}),
                    mentions("out of range"));
}

TEST_CASE("a branch that the sizes rule out need not fit them") {
  Graph graph;
  const Var a = graph.input("a", float64, {"n"});
  const Var best = cond(
      from_dim(graph, a.dim(0)) > 0, [&] { return Vars{argmax(a, 0)}; },
      [&] { return Vars{graph.constant(-1)}; })[0];
  for (const bool optimize : {true, false}) {
    Interpreter interpreter(graph, {.optimize = optimize});
    CHECK(interpreter.run(best, {{a, Tensor(float64, {0})}}).item() == -1);
    CHECK(interpreter.run(best, {{a, tensor({2}, {1, 5}, float64)}}).item() == 1);
  }
}

TEST_CASE("a loop has a Hessian") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const Var matrix = hessian(root_of(prod(x)), x);
  check_close(run(matrix, {{x, tensor({2}, {1, 4}, float64)}}), {2, 2},
              {-0.5, 0.125, 0.125, -1.0 / 32});
}

TEST_CASE("a loop over empty tensors has an empty gradient") {
  const std::string form = GENERATE("scan", "while");
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 2});
  const Var y = repeated(form, 4, {x}, [&](const Vars& s) { return Vars{sin(s[0]) * x}; })[0];
  CHECK(run(grad(y, x), {{x, Tensor(float32, {0, 2})}}).shape() == Ints{0, 2});
}

}  // namespace gradients_test
