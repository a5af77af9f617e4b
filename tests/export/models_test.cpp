// Whole models and their gradient graphs, each at two sizes.
#include "export/round_trip.hpp"
#include "pullback/op_def.hpp"

namespace models {

Var weight(Graph& graph, const std::string& name, const Ints& shape) {
  return graph.parameter(name, float32, shape, init::normal({.std = 0.3}));
}

// Adds the gradients of a loss for the first input and all parameters to the outputs. With
// `twice`, the loss is the squared norm of a gradient.
void add_gradients(Graph& graph, bool twice = false) {
  Vars outputs = graph.outputs();
  Vars xs = graph.parameters();
  xs.push_back(graph.inputs()[0]);
  Var loss = mean(square(outputs[0]));
  if (twice) loss = sum(square(grad(loss, xs.back())));
  for (const Var gradient : grad(loss, xs)) outputs.push_back(gradient);
  graph.set_outputs(outputs);
}

void check_model(const std::string& name, const Graph& graph, const std::vector<Ints>& shapes) {
  Sampler make;
  for (const Ints& shape : shapes) {
    const Graph imported =
        check_export(fmt::format("model-{}-batch{}", name, shape[0]), graph,
                     {{graph.inputs()[0], make.floats(shape).cast(float32)}}, 2e-4);
    CHECK(imported.inputs()[0].shape() == graph.inputs()[0].shape());
    for (std::size_t i = 0; i < graph.outputs().size(); ++i)
      CHECK(imported.outputs()[i].name() == graph.outputs()[i].name());
    for (const VarKind kind : {VarKind::parameter, VarKind::state}) {
      for (const Var stored : imported.variables(kind)) CHECK(graph[stored.name()].kind() == kind);
      CHECK(imported.variables(kind).size() == graph.variables(kind).size());
    }
  }
}

// The model, its gradients, and the gradients of one of those.
void check_orders(const std::string& name, const Graph& graph, const std::vector<Ints>& shapes) {
  check_model(name, graph, shapes);
  for (const bool twice : {false, true}) {
    Graph copy = graph.clone();
    add_gradients(copy, twice);
    check_model(name + (twice ? "-second" : "-gradient"), copy, shapes);
  }
}

TEST_CASE("the maxout network and its gradients are exported") {
  const Graph graph = load_model(PULLBACK_SOURCE_DIR "/examples/maxout_cnn.json");
  check_orders("maxout_cnn", graph, {{1, 1, 28, 28}, {3, 1, 28, 28}});
}

TEST_CASE("a transformer block and its gradients are exported") {
  Graph graph;
  Var x = graph.input("x", float32, {"batch", "length", 8});
  const auto projection = [&](const std::string& name, std::int64_t out, std::int64_t in) {
    return Projection{weight(graph, name + "/weight", {out, in}),
                      weight(graph, name + "/bias", {out})};
  };
  const Var h = layer_norm(x, weight(graph, "norm/scale", {8}), weight(graph, "norm/bias", {8}));
  x = x + multi_head_attention(h, h, h,
                               {projection("q", 8, 8), projection("k", 8, 8), projection("v", 8, 8),
                                projection("o", 8, 8)},
                               {.heads = 2, .attention = {.is_causal = true}});
  const Projection up = projection("up", 16, 8);
  const Projection down = projection("down", 8, 16);
  graph.set_outputs({x + linear(gelu(linear(x, up.weight, up.bias)), down.weight, down.bias)});
  check_orders("transformer", graph, {{1, 5, 8}, {3, 2, 8}});
}

TEST_CASE("a recurrent network and its gradients are exported") {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", "time", 3});
  const Var h = lstm(x,
                     {weight(graph, "w", {2, 16, 3}), weight(graph, "r", {2, 16, 4}),
                      weight(graph, "b", {2, 16})},
                     {}, {RnnDirection::bidirectional, true})
                    .output;
  graph.set_outputs({gru(h, {weight(graph, "w2", {12, 8}), weight(graph, "r2", {12, 4})}, {},
                         {.batch_first = true})
                         .hidden});
  CHECK_THAT(operators_of(graph), mentions("LSTM") && mentions("GRU") && !mentions("Loop"));
  check_orders("recurrent", graph, {{1, 4, 3}, {3, 2, 3}});
}

TEST_CASE("a convolutional network for any image size and its gradients are exported") {
  Graph graph;
  Var x = graph.input("x", float32, {"batch", 4, "height", "width"});
  x = conv(x, weight(graph, "w1", {6, 2, 3, 3}),
           {.strides = {2}, .padding = Padding::same, .groups = 2});
  x = max_pool(tanh(x), {.kernel = {2}, .ceil_mode = true});
  x = resize(x, {.scales = std::vector{2.0}, .mode = Interpolation::linear});
  x = conv_transpose(x, weight(graph, "w2", {6, 2, 3, 3}), {.strides = {2}, .pads = {1}});
  graph.set_outputs({average_pool(x, {.kernel = {3}, .strides = {2}, .pads = {1}})});
  check_orders("any_size", graph, {{1, 4, 9, 6}, {2, 4, 4, 7}});
}

TEST_CASE("a branch within a loop and its gradients are exported") {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", 3});
  const Var w = weight(graph, "w", {3, 3});
  const auto step = [&](const Vars& state) {
    const Var y = matmul(state[0], w);
    const Var scaled = y / from_dim(graph, x.dim(0) + 1, float32);
    return Vars{cond(
                    sum(y) > 0, [&] { return Vars{sin(y)}; }, [&] { return Vars{scaled}; })[0],
                state[1] + 1};
  };
  const auto goes_on = [](const Vars& state) { return state[1] < 3; };
  graph.set_outputs({while_loop({x, from_dim(graph, 0)}, goes_on, step, {5})[0]});
  check_orders("control", graph, {{1, 3}, {4, 3}});
}

}  // namespace models
