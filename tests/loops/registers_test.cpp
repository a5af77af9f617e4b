// Register programs, against the kernels.
#include <cmath>
#include <limits>

#include "loops/programs.hpp"
#include "support/simd_targets.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace registers_test {

// A call of an op as the body of a scan with one step, so that nothing is hoisted or folded.
Vars in_one_trip(const Vars& inputs, const Step& call) {
  Vars rows;
  for (const Var each : inputs) rows.push_back(unsqueeze(each, 0));
  Vars results = scan({}, rows, [&](const Vars&, const Vars& slices) {
                   return ScanResult{{}, call(slices)};
                 }).outputs;
  for (Var& each : results) each = squeeze(each, 0);
  return results;
}

TEST_CASE("every op gives in a loop's body what it gives outside") {
  for (const OpDef* op : all_ops()) {
    const bool has_instructions = op->family == "math" || op->family == "logic" ||
                                  op->family == "shape" || op->family == "indexing" ||
                                  op->family == "reduce" || op->name == "matmul";
    if (!has_instructions || !op->kernel == !op->loop) continue;
    Sampler sampler;
    for (const Sample& sample : op->samples(sampler)) {
      if (!sample.error.empty()) continue;
      for (const bool fixes_indices : {false, true}) {
        Graph graph;
        Vars operands, fed;
        Feeds feeds;
        bool has_indices = false;
        for (const std::optional<Tensor>& value : sample.inputs) {
          const Role role = op->inputs[std::min(operands.size(), op->inputs.size() - 1)].role;
          const bool is_fixed = role == Role::setting || (role == Role::index && fixes_indices);
          has_indices = has_indices || role == Role::index;
          operands.push_back(value && is_fixed ? graph.constant(*value) : Var());
          if (!value || is_fixed) continue;
          operands.back() = fed.emplace_back(graph.input("x" + std::to_string(fed.size()),
                                                         value->dtype(), to_shape(value->shape())));
          feeds.push_back({fed.back(), *value});
        }
        if (fed.empty() || (fixes_indices && !has_indices)) continue;
        const auto call = [&](const Vars& given) {
          Vars inputs = operands;
          for (std::size_t i = 0; i < fed.size(); ++i)
            std::ranges::replace(inputs, fed[i], given[i]);
          return graph.apply(op->name, inputs, sample.attrs, sample.outputs);
        };
        CAPTURE(op->name, to_string(graph));
        Interpreter interpreter(graph);
        check_same(interpreter.run(in_one_trip(fed, call), feeds),
                   interpreter.run(call(fed), feeds));
      }
    }
  }
}

TEST_CASE("a small result may come from operands that would be large once broadcast") {
  Graph graph;
  const Var a = graph.input("a", float64, {30, 1}), b = graph.input("b", float64, {30});
  const Feeds feeds = {{a, Sampler().floats({30, 1})}, {b, Sampler().floats({30}, -0.5, 0.5)}};
  const Var inside = in_one_trip({a, b}, [](const Vars& x) { return Vars{x[0] < x[1]}; })[0];
  CHECK(run(inside, feeds) == run(a < b, feeds));
}

TEST_CASE("a sine and a cosine that are computed together leave the carry whole") {
  const auto results = [](const std::string& form) {
    Graph graph;
    const Vars first = {graph.input("a", float64, {}), graph.input("b", float64, {})};
    const Vars last = repeated(form, 4, first, [](const Vars& s) {
      const Var sine = sin(s[0]), cosine = cos(s[1] + sine);
      return Vars{cosine * sin(s[1] + sine) + s[1], cos(s[0])};
    });
    return Interpreter(graph, {.optimize = form != "unrolled"})
        .run(last, {{first[0], Tensor::scalar(0.3)}, {first[1], Tensor::scalar(2e22)}});
  };
  CHECK(results("scan") == results("unrolled"));
}

TEST_CASE("scalar instructions give the bits of the kernels") {
  const DType dtype = GENERATE(float32, float64);
  constexpr double inf = std::numeric_limits<double>::infinity();
  Numbers values = Sampler().floats({40}, -9, 9).to_vector<double>();
  values.insert(values.end(),
                {0, -0.0, 1e-40, 1e-310, 1e30, 700, -800, inf, -inf, 3.141592653589793});
  const auto formulas = [](const Vars& x) {
    const Var a = x[0], b = x[1];
    return Vars{a * b + a,     b - (a + 1) * 3,   (a - b) * b,   a / b,  maximum(a, b),
                minimum(a, b), -abs(a),           sqrt(abs(a)),  exp(a), tanh(a),
                log(abs(b)),   sigmoid(a),        sin(a * 1000), cos(a), erf(a),
                a <= b,        where(a < b, a, b)};
  };
  for_each_simd_target([&] {
    Graph graph;
    const Vars xs = {graph.input("a", dtype, {50}), graph.input("b", dtype, {50})};
    const Feeds feeds = {{xs[0], tensor({50}, values, dtype)},
                         {xs[1], tensor({50}, {values.rbegin(), values.rend()}, dtype)}};
    const auto step = [&](const Vars&, const Vars& x) { return ScanResult{{}, formulas(x)}; };
    const std::vector<Tensor> found = Interpreter(graph).run(scan({}, xs, step).outputs, feeds);
    const std::vector<Tensor> plain =
        Interpreter(graph, {.optimize = false}).run(formulas(xs), feeds);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Numbers mine = found[i].to_vector<double>(), theirs = plain[i].to_vector<double>();
      CAPTURE(i, mine, theirs);
      CHECK(std::ranges::equal(mine, theirs, [](double a, double b) {
        return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
      }));
    }
  });
}

TEST_CASE("carried values may trade places, repeat each other and stay as they are") {
  const std::int64_t size = GENERATE(1, 7, 40, 300);
  const std::string form = GENERATE("scan", "while");
  const auto results = [&](const std::string& how) {
    Graph graph;
    Vars state;
    Feeds feeds;
    Sampler make;
    for (const char* name : {"a", "b", "c", "d", "e", "f"}) {
      state.push_back(graph.input(name, float64, {size}));
      feeds.push_back({state.back(), make.floats({size})});
    }
    const Vars last = repeated(how, 5, state, [&](const Vars& s) {
      const Var fresh = s[0] * 0.5 + s[3];
      const Vars picked = cond(
          sum(s[1]) > 0, [&] { return Vars{s[2], s[2]}; }, [&] { return Vars{state[0], fresh}; });
      return Vars{s[1], fresh, picked[0] - s[0], fresh, s[4], reverse(s[5], 0) + picked[1]};
    });
    return Interpreter(graph).run(last, feeds);
  };
  CHECK(results(form) == results("unrolled"));
}

TEST_CASE("an array that is still to be read is not overwritten") {
  const auto results = [](const std::string& how) {
    Graph graph;
    const Var x = graph.input("x", float64, {400}), at = graph.input("at", int64, {});
    const Vars last = repeated(how, 4, {x, x, at}, [&](const Vars& s) {
      const Var changed = scatter(s[0], s[2], sum(s[0]));
      const Var rows = scatter(reshape(s[0], {2, 200}), mod(s[2], 2), gather(changed, s[2]));
      return Vars{changed - s[0] * 0.5, reshape(rows, {400}) + scatter(x, s[2], 1) + s[1],
                  s[2] + 1};
    });
    const Tensor given = Sampler().floats({400});
    std::vector<Tensor> found =
        Interpreter(graph).run(last, {{x, given}, {at, Tensor::scalar(std::int64_t{-2})}});
    CHECK(given == Sampler().floats({400}));
    return found;
  };
  check_same(results("scan"), results("unrolled"));
}

TEST_CASE("a body may hold a shape that depends on a value") {
  Graph graph;
  const Var x = graph.input("x", float32, {4});
  const Var y = repeated("while", 2, {x}, [](const Vars& s) {
    return Vars{s[0] + sum(square(boolean_mask(s[0], s[0] > 0)))};
  })[0];
  const Feeds feeds = {{x, tensor({4}, {1, -3, -0.5, -2})}};
  CHECK(numbers(y, feeds) == Numbers{6.25, 2.25, 4.75, 3.25});
  CHECK(numbers(grad(y, x), feeds) == Numbers{65, 1, 5, 1});
}

TEST_CASE("a long run of scalar ops is one call, with the same bits") {
  Graph graph;
  const Var x = graph.input("x", float64, {500});
  Var y = gather(x, from_dim(graph, 0));
  for (int i = 1; i < 400; ++i) y = sin(y) * 0.5 + gather(x, from_dim(graph, i)) * y;
  const Tensor given = Sampler().floats({500}, -1, 1);
  Plan plan = Interpreter(graph).prepare({{x}, {}, {y}});
  CHECK(plan.calls().size() == 1);
  CHECK(plan.run({given})[0] == Interpreter(graph, {.optimize = false}).run(y, {{x, given}}));
}

TEST_CASE("descriptions and observers see into bodies") {
  Graph graph;
  const Var x = graph.input("x", float32, {1000}), rate = graph.input("rate", float32, {});
  const Vars last = repeated("scan", 3, {x, rate},
                             [](const Vars& s) { return Vars{exp(s[0] * s[1]), s[1] * s[1]}; });
  last[0].named("y");
  const std::string text = Interpreter(graph).prepare({{x, rate}, {}, last}).describe();
  CHECK_THAT(text,
             mentions("for \"y\"\n  in registers(1 mul)\n  mul+exp(float32[1000], float32[])"));

  std::vector<std::string> seen;
  const auto observer = [&](const KernelCall& call, std::chrono::nanoseconds time) {
    CHECK(time.count() >= 0);
    seen.push_back(call.op + (call.node.ends_with(" in \"y\"") ? " inside" : ""));
  };
  Interpreter(graph, {.observer = observer})
      .run(last, {{x, Tensor(float32, {1000})}, {rate, tensor({}, {1})}});
  CHECK(seen ==
        std::vector<std::string>{"mul+exp inside", "mul+exp inside", "mul+exp inside", "scan"});
}

}  // namespace registers_test
