#include <cmath>
#include <set>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace vmap_test {

using namespace pullback;
using namespace pullback::testing;

Var wide(Graph& graph, const Ints& shape, const Numbers& values) {
  return graph.constant(tensor(shape, values, float64));
}

Var map_one(const Vars& xs, const std::function<Var(const Vars&)>& f) {
  return vmap(xs, [&](const Vars& example) { return Vars{f(example)}; })[0];
}

// The same, by building f once for each example.
Var one_by_one(const Vars& xs, const std::function<Var(const Vars&)>& f) {
  Vars results;
  for (std::int64_t i = 0; i < xs[0].dim(0).value(); ++i) {
    Vars example;
    for (const Var x : xs) example.push_back(x[i]);
    results.push_back(f(example));
  }
  return stack(results);
}

// Values, and derivatives of two orders in both modes by the xs and by `shared`.
void check_like_loop(const Vars& xs, const Vars& shared, const std::function<Var(const Vars&)>& f) {
  Vars by = shared;
  for (const Var x : xs) {
    if (is_floating(x.dtype())) by.push_back(x);
  }
  const auto everything = [&](Var y) {
    Vars all = grad(sin(y), by);
    for (const Var second : vjp(all, by, all)) all.push_back(second);
    all.insert(all.end(), {y, jvp({y}, by, by)[0]});
    return Interpreter(y.graph(), {.poison_memory = true}).run(all);
  };
  const std::vector<Tensor> actual = everything(map_one(xs, f));
  const std::vector<Tensor> expected = everything(one_by_one(xs, f));
  for (std::size_t i = 0; i < actual.size(); ++i) {
    INFO("result " << i);
    CHECK(difference(actual[i], expected[i], 1e-10).empty());
    for (const double value : actual[i].to_vector<double>()) REQUIRE(std::isfinite(value));
  }
}

std::int64_t nodes_of(const Graph& graph, std::string_view op) {
  return std::ranges::count_if(graph.nodes(), [&](const Node& node) { return node.is(op); });
}

TEST_CASE("vmap stacks each example's results, for any number of examples", "[vmap]") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 2});
  const Var scale = graph.input("scale", float32, {"m"});
  const Var offset = graph.constant(tensor({2}, {10, 20}));
  const Vars ys = vmap({x, scale}, [&](const Vars& e) {
    return Vars{stack({e[0][1], e[0][0]}) * e[1] + offset, offset, shape_of(e[0]), e[0]};
  });
  const Feeds two = {{x, tensor({2, 2}, {1, 2, 3, 4})}, {scale, tensor({2}, {1, -1})}};
  CHECK(run(ys[0], two) == tensor({2, 2}, {12, 21, 6, 17}));
  CHECK(run(ys[1], two) == tensor({2, 2}, {10, 20, 10, 20}));
  CHECK(run(ys[2], two) == tensor({2, 1}, {2, 2}, int64));
  CHECK(ys[3] != x);
  CHECK(run(ys[0], {{x, tensor({0, 2}, {})}, {scale, tensor({0}, {})}}).shape() == Ints{0, 2});
  CHECK_THROWS_AS(run(ys[0], {two[0], {scale, tensor({1}, {1})}}), Error);
  CHECK(graph.inputs().size() == 2);
}

TEST_CASE("a call that vmap refuses says why, and leaves the graph as it was", "[vmap]") {
  Graph graph;
  const Var x = graph.input("x", float32, {3, 2});
  const Var other = graph.input("other", float32, {4});
  const Var scalar = graph.input("scalar", float32, {});
  const std::string before = to_string(graph);
  const auto same = [](const Vars& e) { return e; };
  CHECK_THROWS_WITH(vmap({}, same), mentions("vmap: it needs at least one x"));
  CHECK_THROWS_WITH(vmap({x, other}, same), mentions("x 1, float32[4], has 4"));
  CHECK_THROWS_WITH(vmap({x, scalar}, same), mentions("has no axis to map over"));
  CHECK_THROWS_WITH(map_one({x}, [](const Vars&) { return Var(); }), mentions("gives none"));
  CHECK_THROWS_WITH(map_one({x}, [](const Vars& e) { return sum(nonzero(e[0])); }),
                    mentions("vmap: nonzero: ") && mentions("must have the same shapes"));
  CHECK(to_string(graph) == before);
}

TEST_CASE("nested vmaps give every pair", "[vmap]") {
  Graph graph;
  const Var points = graph.input("points", float64, {"n", 2});
  const Var distances = map_one({points}, [&](const Vars& a) {
    return map_one({points}, [&](const Vars& b) { return sum(abs(a[0] - b[0])); });
  });
  CHECK(run(distances, {{points, tensor({3, 2}, {0, 0, 1, 2, 5, 3}, float64)}}) ==
        tensor({3, 3}, {0, 3, 8, 3, 0, 5, 8, 5, 0}, float64));
  CHECK(nodes_of(graph, "scan") == 0);
}

TEST_CASE("what the examples share is computed once, and their products are one", "[vmap]") {
  Graph graph;
  const Var x = graph.input("x", float32, {40, 8});
  const Var w = graph.input("w", float32, {5, 8});
  map_one({x}, [&](const Vars& e) { return matmul(exp(w), e[0]); });
  for (const Node& node : graph.nodes()) {
    if (node.is("exp")) CHECK(node.output().shape() == Shape{5, 8});
    if (node.is("matmul")) CHECK(node.output().shape() == Shape{40, 5});
  }
  CHECK(nodes_of(graph, "exp") == 1);
  CHECK(nodes_of(graph, "matmul") == 1);
}

TEST_CASE("a shape may depend on values that the examples share", "[vmap]") {
  Graph graph;
  const Var x = graph.input("x", float64, {2, 3});
  const Var mask = graph.input("mask", boolean, {3});
  const Var y = map_one({x}, [&](const Vars& e) {
    const Var kept = boolean_mask(reshape(e[0], shape_of(e[0])), mask);
    return concat({kept + ones_like(kept), grad(square(kept), e[0])});
  });
  CHECK(run(y, {{x, tensor({2, 3}, {1, 2, 3, 4, 5, 6}, float64)},
                {mask, tensor({3}, {1, 0, 1}, boolean)}}) ==
        tensor({2, 5}, {2, 4, 2, 0, 6, 5, 7, 8, 0, 12}, float64));
}

TEST_CASE("a derivative by the mapped variable is not lost to a transposition before it",
          "[vmap]") {
  Graph graph;
  const Var x = transpose(graph.constant(Tensor::full(float64, {2, 20}, 3)));
  const Var y = map_one({x}, [](const Vars& e) { return e[0][0] * e[0][1]; });
  CHECK(run(grad(y, x)) == Tensor::full(float64, {20, 2}, 3));
}

TEST_CASE("an index is checked against its own example", "[vmap]") {
  Graph graph;
  const Var x = wide(graph, {2, 3}, {1, 2, 3, 4, 5, 6});
  const Var at = graph.input("at", int64, {2});
  const Var picked = map_one({x, at}, [](const Vars& e) { return gather(e[0], e[1]); });
  const Var window = map_one({x, at}, [](const Vars& e) { return dynamic_slice(e[0], e[1], {2}); });
  const auto feed = [&](double a, double b) { return Feeds{{at, tensor({2}, {a, b}, int64)}}; };
  CHECK(numbers(picked, feed(-1, 0)) == Numbers{3, 4});
  CHECK(numbers(window, feed(-2, 0)) == Numbers{2, 3, 4, 5});
  CHECK_THROWS_WITH(run(picked, feed(3, 0)), mentions("out of range"));
  for (const double start : {2, -1, -4})
    CHECK_THROWS_WITH(run(window, feed(start, 0)), mentions("out of range"));
}

TEST_CASE("inside vmap a gradient is that of one example, without a loop", "[vmap]") {
  Graph graph;
  Sampler make;
  const auto weights = [&](const Ints& shape) { return graph.constant(make.floats(shape, -1, 1)); };
  const Var filters = weights({4, 2, 3, 3}), table = weights({5, 4}), gain = weights({4}),
            head = weights({3, 4}), bias = weights({3});
  const Vars examples = {weights({3, 1, 2, 4, 4}), graph.constant(make.integers({3, 4}, 0, 4)),
                         graph.constant(make.integers({3}, 0, 2))};
  const auto gradients = [&](const Vars& e) {
    const Var pooled = max_pool(relu(conv(e[0], filters, {.pads = {1}})), {.kernel = {2}});
    const Var tokens = layer_norm(reshape(pooled, {1, 4, 4}) + embedding(table, e[1]), gain, {});
    const Var mixed = mean(scaled_dot_product_attention(tokens, tokens, tokens), {0, 1});
    Vars parts = grad(softmax_cross_entropy(linear(mixed, head, bias), e[2]),
                      {filters, table, gain, head, bias});
    for (Var& part : parts) part = reshape(part, {-1});
    return concat(parts);
  };
  CHECK_THAT(
      difference(run(map_one(examples, gradients)), run(one_by_one(examples, gradients)), 1e-10),
      Catch::Matchers::Equals(""));
  CHECK(nodes_of(graph, "scan") == 0);
}

TEST_CASE("a branch that an example does not take neither fails nor leaks NaN", "[vmap]") {
  const std::int64_t count = GENERATE(4, 16);
  Graph graph;
  const Numbers cycle =
      GENERATE(Numbers{4, -1, 0, 1}, Numbers{-4, -1, -2, -3}, Numbers{1, 2, 3, 4});
  const Var x = tile(wide(graph, {4}, cycle), {count / 4});
  const Var w = wide(graph, {2, 2}, {1, 2, 3, 4});
  const Var table = wide(graph, {5}, {1, 2, 3, 4, 5});
  check_like_loop({x}, {w, table}, [&](const Vars& e) {
    const auto positive = [&] {
      const Var root = check_finite(matmul(w, log(stack({e[0], sqrt(e[0])}))));
      return Vars{root * gather(table, cast(where(e[0] > 0, e[0], 99), int64))};
    };
    return cond(e[0] > 0, positive, [&] { return Vars{w[0] * sqrt(1 - e[0])}; })[0];
  });
}

TEST_CASE("a branch that all examples take alike stays a branch", "[vmap]") {
  Graph graph;
  const Var x = wide(graph, {2}, {1, 2});
  const Var flag = graph.input("flag", boolean, {});
  const Var y = map_one({x}, [&](const Vars& e) {
    return cond(flag, [&] { return Vars{e[0] * 2}; }, [&] { return Vars{sum(x)}; })[0];
  });
  CHECK(nodes_of(graph, "cond") == 1);
  CHECK(numbers(y, {{flag, Tensor::scalar(true)}}) == Numbers{2, 4});
  CHECK(numbers(y, {{flag, Tensor::scalar(false)}}) == Numbers{3, 3});
}

TEST_CASE("a scan maps the carries that come to differ, and no others", "[vmap]") {
  const std::int64_t count = GENERATE(2, 16);
  Graph graph;
  Sampler make;
  const Var sequences = graph.constant(make.floats({count, 3, 2}));
  const Var w = graph.constant(make.floats({2}));
  const auto walk = [&](const Vars& e) {
    const auto step = [&](const Vars& c, const Vars& slices) {
      return ScanResult{{c[1], tanh(c[0] + slices[0] * w), c[2] + 1}, {c[0] * c[2], c[2]}};
    };
    const ScanResult result = scan({w, w, w[0]}, {e[0]}, step, {.reverse = true});
    return result.outputs[0] * result.carry[1] + unsqueeze(result.outputs[1], 1);
  };
  map_one({sequences}, walk);
  for (const Node& node : graph.nodes()) {
    if (node.is("scan")) CHECK(node.output(2).rank() == 0);
  }
  check_like_loop({sequences}, {w}, walk);
}

TEST_CASE("a while loop runs until all examples end, and holds those that have", "[vmap]") {
  Graph graph;
  const Var x = graph.input("x", int64, {"n"});
  const Var table = graph.constant(tensor({4}, {1, 2, 3, 99}, int64));
  const auto follow = [&](const Vars& e) {
    return while_loop(
        {e[0], from_dim(graph, 0)}, [](const Vars& s) { return s[0] < 4; },
        [&](const Vars& s) { return Vars{gather(table, s[0]), s[1] + 1}; });
  };
  const Vars last = vmap({x}, follow);
  const Feeds starts = {{x, tensor({4}, {7, 0, 3, 2}, int64)}};
  CHECK(numbers(last[0], starts) == Numbers{7, 99, 99, 99});
  CHECK(numbers(last[1], starts) == Numbers{0, 4, 1, 2});
  CHECK(numbers(last[1], {{x, tensor({0}, {}, int64)}}).empty());
}

TEST_CASE("examples that have left a loop add nothing to its derivatives", "[vmap]") {
  Graph graph;
  const Var w = wide(graph, {1, 1}, {1.5});
  check_like_loop({wide(graph, {3, 1}, {9, -1, 2})}, {w}, [&](const Vars& e) {
    return while_loop(
        e, [](const Vars& s) { return s[0] > 0; },
        [&](const Vars& s) { return Vars{matmul(w, log(s[0])) - 1}; }, {.max_iterations = 9})[0];
  });
}

TEST_CASE("a loop whose condition the examples share keeps one counter", "[vmap]") {
  Graph graph;
  const Var y = map_one({wide(graph, {2}, {1, 3})}, [&](const Vars& e) {
    return while_loop(
        {from_dim(graph, 0), e[0]}, [](const Vars& s) { return s[0] < 3; },
        [](const Vars& s) { return Vars{s[0] + 1, s[1] * 2}; })[1];
  });
  CHECK(numbers(y) == Numbers{8, 24});
  for (const Node& node : graph.nodes()) {
    if (node.is("while_loop")) CHECK(node.output(0).rank() == 0);
  }
}

TEST_CASE("a custom gradient applies to each example, before shared ones add up", "[vmap]") {
  Graph graph;
  const Var x = wide(graph, {3}, {0.5, 2, -3});
  const Var w = wide(graph, {}, {4});
  const Var y = map_one({x}, [&](const Vars& e) {
    return custom_gradient(
        {e[0], w}, [](const Vars& a) { return Vars{a[0] * a[1]}; },
        [](const Vars& a, const Vars&, const Vars& dy) {
          return Vars{dy[0] * 7, clip(dy[0] * a[0], -1, 1)};
        })[0];
  });
  CHECK(numbers(y) == Numbers{2, 8, -12});
  CHECK(numbers(grad(y, x)) == Numbers{7, 7, 7});
  CHECK(numbers(grad(y, w)) == Numbers{0.5});
}

TEST_CASE("a custom tangent survives vmap, in both modes", "[vmap]") {
  Graph graph;
  const Var w = wide(graph, {}, {4});
  check_like_loop({wide(graph, {2, 2}, {0.5, 2, -3, 1})}, {w}, [&](const Vars& e) {
    return custom_jvp(
        {e[0], w}, [](const Vars& a) { return Vars{round(a[0] * a[1])}; },
        [](const Vars& a, const Vars&, const Vars& t) { return Vars{sum(t[0]) * a[1] + t[1]}; })[0];
  });
}

TEST_CASE("each example draws anew, in nested vmaps and loops too", "[vmap]") {
  Graph graph;
  const Var x = full(graph, float64, {3}, 0);
  const auto draw = [&] { return random_normal(graph, {5}, {.dtype = float64}); };
  const Var draws = map_one({x}, [&](const Vars&) {
    const auto step = [&](const Vars&, const Vars&) {
      return ScanResult{{}, {map_one({x}, [&](const Vars&) { return draw(); })}};
    };
    return scan({}, {x}, step).outputs[0];
  });
  Interpreter interpreter(graph);
  std::set<double> distinct;
  for (int round = 0; round < 2; ++round) {
    for (const double value : interpreter.run(draws).to_vector<double>()) distinct.insert(value);
  }
  CHECK(distinct.size() == std::size_t{2} * 3 * 3 * 3 * 5);
}

TEST_CASE("a gradient sees the draws of its example, inside vmap and outside", "[vmap]") {
  Graph graph;
  const Var x = full(graph, float64, {2, 64}, 1);
  const Var before = dropout(x[0], {.training = true});
  const Vars all = vmap({x}, [&](const Vars& e) {
    const Var y = dropout(e[0], {.training = true});
    return Vars{y, grad(y, e[0]), grad(before, x, e[0])[0]};
  });
  const std::vector<Tensor> found = Interpreter(graph).run(
      {all[0], all[1], grad(all[0], x), all[2], stack({before, before}), all[0][0], all[0][1]});
  CHECK(found[1] == found[0]);
  CHECK(found[2] == found[0]);
  CHECK(found[3] == found[4]);
  CHECK(found[5] != found[6]);
}

TEST_CASE("a mapped model still changes its mode", "[vmap]") {
  Graph graph;
  const Var x = full(graph, float32, {2, 8, 8}, 1);
  const Var mean = graph.state("mean", Tensor::full(float32, {8}, 3));
  const Var ones = graph.state("variance", Tensor::full(float32, {8}, 1));
  graph.set_outputs(vmap({x}, [&](const Vars& e) {
    return Vars{dropout(e[0]), scaled_dot_product_attention(e[0], e[0], e[0], {.dropout = 0.5}),
                batch_norm_training(e[0], ones, ones, mean, ones, {.epsilon = 0}).y};
  }));
  const Graph inference = for_inference(graph);
  CHECK(run(inference.outputs()[2]) == Tensor::full(float32, {2, 8, 8}, -1));
  const Graph training = for_training(graph);
  for (const std::size_t i : {0U, 1U}) {
    const Var y = training.outputs()[i];
    CHECK(Interpreter(training).run(any(not_equal(y[0], y[1]))).item<bool>());
  }
}

TEST_CASE("a user's op is mapped by its axes or its rule, and keeps its gradient", "[vmap]") {
  const auto define = [](const char* name) {
    return OpDef{
        .name = name,
        .inputs = {{"x"}},
        .vjp = [](const Backward& op) { return Gradients{op.grad() * 5}; },
        .expand = [](const Node& op) { return Results{cumsum(op.input(), -1)}; },
    };
  };
  OpDef declared = define("vmap.declared"), ruled = define("vmap.ruled"),
        wrong = define("vmap.wrong");
  declared.axes = {Carried::leading};
  ruled.vmap = [](const Batching& op) { return Results{apply_op("vmap.ruled", {op.examples()})}; };
  wrong.vmap = [](const Batching& op) { return Results{op.examples() + op.input()}; };
  for (const OpDef& op : {declared, ruled, define("vmap.plain"), wrong}) register_op(op);

  for (const std::string name : {"vmap.declared", "vmap.ruled", "vmap.plain"}) {
    Graph graph;
    const Var x = wide(graph, {2, 2}, {1, 2, 3, 4});
    const Var y = map_one({x}, [&](const Vars& e) { return apply_op(name, {e[0]}); });
    CHECK(nodes_of(graph, "scan") == (name == "vmap.plain" ? 1 : 0));
    CHECK(numbers(y) == Numbers{1, 3, 3, 7});
    CHECK(numbers(grad(y, x)) == Numbers{5, 5, 5, 5});
  }
  Graph graph;
  CHECK_THROWS_WITH(map_one({wide(graph, {1, 1}, {1})},
                            [](const Vars& e) { return apply_op("vmap.wrong", {e[0]}); }),
                    mentions("has built on a mapped `input`"));
}

}  // namespace vmap_test
