// What an export keeps, what it refuses, and its files.
#include <algorithm>
#include <cmath>

#include "export/round_trip.hpp"
#include "io/scratch.hpp"
#include "pullback/op_def.hpp"

namespace whole {

Graph small_network(Layout layout = Layout::NCHW) {
  Graph graph;
  const auto stored = [&](const char* name, const Ints& shape) {
    return graph.parameter(name, float32, shape, init::normal());
  };
  Var x = graph.input("image", float32, {"batch", 3, 3, 3});
  x = conv(x, stored("conv/weight", {16, 3, 3, 3}), {.layout = layout}).named("features");
  x = batch_norm(x, stored("norm/scale", {16}), stored("norm/bias", {16}),
                 graph.state("norm/mean", float32, {16}, init::normal()),
                 graph.state("norm/variance", float32, {16}, init::constant(2)),
                 {.layout = layout});
  x = linear(flatten(relu(x)), stored("head/weight", {20, 16}), stored("head/bias", {20}));
  graph.set_outputs({x.named("logits")});
  return graph;
}

Feeds images(const Graph& graph) {
  return {{graph["image"], Sampler().floats({2, 3, 3, 3}).cast(float32)}};
}

TEST_CASE("layers become the ONNX operators of the same meaning") {
  CHECK(operators_of(small_network()) == "Conv BatchNormalization Relu Reshape Gemm");
  CHECK(operators_of(small_network(Layout::NHWC)) ==
        "Transpose Transpose Conv BatchNormalization Transpose Relu Reshape Gemm");
  CHECK(operators_of(with_float_dtype(small_network(), float16)) == operators_of(small_network()));
}

TEST_CASE("parameters, state and frozen weights come back as they were, under their names") {
  Graph graph = small_network();
  freeze(graph, "conv/*");
  const Graph imported = check_export("network", graph, images(graph), 1e-5);
  for (const Var stored : graph.variables()) {
    if (stored.producer() || stored.kind() == VarKind::input) continue;
    CHECK(imported[stored.name()].kind() == stored.kind());
    CHECK(imported[stored.name()].value() == stored.value());
  }
  CHECK(imported["features"].producer().is("conv"));
  CHECK(imported["logits"].shape() == Shape{"batch", 20});
}

TEST_CASE("an output may be an input, a stored value, a shape or another output") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var unused = graph.input("unused", int8, {});
  const Var y = exp(x);
  graph.set_outputs({x, graph.parameter("p", tensor({1}, {2})), graph.constant(tensor({}, {3})),
                     shape_of(x), y, y, identity(y), stop_gradient(x)});
  check_export("outputs", graph, {{x, tensor({2}, {1, 2})}, {unused, tensor({}, {0}, int8)}}, 1e-6);
}

TEST_CASE("extents are computed from the shapes of the inputs, rounding down") {
  Graph graph;
  const Var x = graph.input("x", float32, {"2*n+1", "m"});
  graph.set_outputs({from_dims(
      graph, {"n", "(n-m)/2", "(n-5)/m", "n*n*m-3", "min(n,m)", "max(n,4)", "broadcast(m,n-1)"})});
  const Tensor fed(float32, {5, 4});
  save_case("extents", to_onnx(graph), {{x, fed}}, run_outputs(graph, {{x, fed}}), 0);
  CHECK(run_outputs(from_onnx(to_onnx(graph)), {{x, fed}})[0] ==
        Sampler::list({2, -1, -1, 13, 2, 4, 4}));
}

TEST_CASE("a body may use an extent that depends on data") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var kept = boolean_mask(x, x > 0);
  const auto step = [](const Vars& state, const Vars& /*slices*/) {
    return ScanResult{{state[0] * cumsum(ones_like(state[0]))}};
  };
  const Var y = scan({kept}, {}, step, {2}).carry[0];
  graph.set_outputs({y, grad(y, x)});
  check_export("data-extent", graph, {{x, tensor({4}, {1, -2, 3, 4})}}, 0);
}

TEST_CASE("a custom op is exported through its expansion") {
  register_op({.name = "test.cube", .inputs = {{"x"}}, .expand = [](const Node& op) {
                 return Results{op.input() * square(op.input())};
               }});
  Graph graph;
  const Var x = graph.input("x", float32, {2});
  graph.set_outputs({apply_op("test.cube", {x})});
  check_export("custom", graph, {{x, tensor({2}, {2, -3})}}, 0);
}

TEST_CASE("one error lists all that the outputs need and ONNX cannot express") {
  Graph graph;
  const Var a = graph.input("a", float32, {2, 2});
  const Var steps = graph.state("steps", tensor({}, {0}));
  graph.set_update(steps, steps + 1);
  svd(a).u.named("unused");
  const Var bits = apply_op("bitcast", {a}, {{"dtype", int32}}).named("bits");
  const Var branch =
      cond(sum(a) > 0, [&] { return Vars{eigh(a).vectors}; }, [&] { return Vars{a}; })[0];
  graph.set_outputs(
      {qr(a).q.named("first"), qr(a * steps).q.named("second"), branch.named("branch"), bits});
  CHECK_THROWS_WITH(to_onnx(graph),
                    mentions(R"(cannot export bitcast in "bits")") &&
                        mentions(R"(; eigh in "branch": ONNX has no operator for it; )"
                                 R"(qr in "first" and "second": ONNX has no operator for it; )"
                                 R"(the update in "steps": ONNX stores nothing between runs.)") &&
                        !mentions("svd"));
  CHECK_THROWS_WITH(to_onnx(Graph()), mentions("set_outputs"));
}

TEST_CASE("a dropout and its gradient share one draw") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var y = dropout(x, {.rate = 0.25, .training = true});
  graph.set_outputs({y, grad(y, x)});
  const auto results =
      run_outputs(from_onnx(to_onnx(graph)), {{x, Tensor::full(float32, {4000}, 1)}});
  CHECK(results[0] == results[1]);
  CHECK(std::abs(std::ranges::count(results[0].values<float>(), 0.0F) - 1000) < 120);
}

TEST_CASE("a dropout that is switched off comes back, and drops the same elements in training") {
  for (const DType dtype : {float16, float32, float64}) {
    Graph graph;
    const Var x = graph.input("x", dtype, {"n", 8, 3});
    const Var plain = dropout(x, {.rate = 0.75});
    graph.set_outputs({plain, dropout(x, {.rate = 0.5, .shared_axes = {0, -1}})});
    const Feeds feeds = {{x, Tensor::full(dtype, {2, 8, 3}, 3)}};
    const Graph imported =
        check_export(fmt::format("off-dropout-{}", to_string(dtype)), graph, feeds, 0);
    const std::vector<Tensor> expected = run_outputs(for_training(graph), feeds);
    CHECK(run_outputs(for_training(imported), feeds) == expected);
    CHECK(run_outputs(for_training(from_onnx(to_onnx(imported))), feeds) == expected);
    graph.set_outputs({plain});
    CHECK(operators_of(graph) == "Dropout");
  }
}

TEST_CASE("random ops keep their distributions") {
  Graph graph;
  const Shape shape = {4000};
  const Var logits = log(graph.constant(tensor({3}, {1, 0, 3})));
  Vars statistics;
  for (const Var draws :
       {random_uniform(graph, shape, {.low = 1, .high = 3}),
        random_normal(graph, shape, {.mean = -1, .std = 0.5}),
        random_truncated_normal(graph, shape), random_exponential(graph, shape, {.rate = 2}),
        cast(random_categorical(logits, {.samples = 4000}), float32)})
    statistics.insert(statistics.end(), {mean(draws), stddev(draws)});
  graph.set_outputs({stack(statistics)});
  check_close(run_outputs(from_onnx(to_onnx(graph)), {})[0], {10},
              {2, 0.577, -1, 0.5, 0, 0.880, 0.5, 0.5, 1.5, 0.866}, 0.04);
  check_export("random", graph, {}, 0.1);
}

TEST_CASE("large weights can go to a file beside the model") {
  const Scratch scratch;
  const Graph graph = small_network();
  save_model(graph, scratch / "model.onnx", {.weights = "model.onnx.data"});
  CHECK(scratch.read("model.onnx.data").size() == 4096 + sizeof(float) * 20 * 16);
  CHECK(run_outputs(load_model(scratch / "model.onnx"), images(graph)) ==
        run_outputs(from_onnx(to_onnx(graph)), images(graph)));
  CHECK_THROWS_WITH(save_model(graph, scratch / "model.onnx", {.weights = "../data"}),
                    mentions("lie inside"));
  CHECK_THROWS_WITH(save_model(graph, scratch / "model.onnx", {.weights = "./model.onnx"}),
                    mentions("a name of its own"));
}

TEST_CASE("a model of over 2 GiB needs a weights file, and a refusal leaves the old file whole") {
  const Scratch scratch;
  const auto path = scratch.write("model.onnx", "old");
  Graph graph;
  const Tensor shared(float32, {1 << 20});
  Vars parts;
  for (int i = 0; i < 513; ++i) parts.push_back(graph.parameter(fmt::format("p{}", i), shared));
  graph.set_outputs(parts);
  CHECK_THROWS_WITH(save_model(graph, path), mentions("2 GiB") && mentions("weights file"));
  CHECK(scratch.read("model.onnx") == "old");
  CHECK(scratch.file_count() == 1);
}

}  // namespace whole
