#include <algorithm>
#include <set>

#include "cli/picture.hpp"
#include "cli/workspace.hpp"

using namespace pullback;

namespace {

Graph two_layers() {
  Graph graph;
  Var h = graph.input("x", float32, {"batch", 4});
  {
    const NameScope net = graph.scope("net");
    for (const char* layer : {"first", "second"}) {
      const NameScope scope = graph.scope(layer);
      h = tanh(matmul(h, graph.parameter("w", float32, {4, 4}, init::normal())));
    }
  }
  graph.set_outputs({(h * 3).named("y")});
  return graph;
}

// Stands in for Graphviz in `draw_without_graphviz`.
void write_dot_program(const Workspace& workspace, const std::string& script) {
  std::filesystem::permissions(workspace.write("dot", "#!/bin/sh\n" + script),
                               std::filesystem::perms::owner_all);
}

std::string draw_without_graphviz(const Workspace& workspace) {
  const Outcome outcome =
      workspace.launch("env", "PATH=. '" PULLBACK_COMMAND "' draw line.json -o old.svg");
  CHECK(outcome.status == 1);
  return outcome.err;
}

}  // namespace

TEST_CASE_METHOD(Workspace, "a picture has types on its arrows and stored values in their nodes") {
  const Picture picture(*this, to_dot(two_layers(), {.dims = {{"batch", 7}}}));
  CHECK(picture.boxes ==
        Texts{"matmul|w [4, 4]", "matmul|w [4, 4]", "mul|b = 3", "tanh", "tanh", "x", "y"});
  CHECK(picture.arrows == Texts(6, "float32[7, 4]"));
  CHECK(picture.frames == Texts{"first", "net", "second"});
  CHECK_THROWS_WITH(to_dot(two_layers(), {.dims = {{"bacth", 7}}}), mentions("\"batch\""));
}

TEST_CASE_METHOD(Workspace, "scopes collapse at the depth that is asked for") {
  CHECK(Picture(*this, to_dot(two_layers(), {.depth = 1})).boxes ==
        Texts{"mul|b = 3", "net|matmul, tanh, matmul, tanh|32 parameters", "x", "y"});
  const Picture picture(*this, to_dot(two_layers(), {.depth = 2}));
  CHECK(picture.frames == Texts{"net"});
  CHECK(picture.boxes.front() == "first|matmul, tanh|16 parameters");
  CHECK(picture.arrows.size() == 4);
  CHECK_THROWS_WITH(to_dot(two_layers(), {.depth = -1}), mentions("negative"));
}

TEST_CASE_METHOD(Workspace, "a saved gradient has its own colour and mirrors the scopes") {
  save_model(two_layers(), path("net.json"));
  pullback("grad net.json --of y --wrt x -o gradient.json");
  pullback("draw gradient.json -o gradient.dot");
  const Picture picture(*this, read("gradient.dot"));
  CHECK(picture.frames == Texts{"first", "first", "gradient of net", "net", "second", "second"});
  std::set<std::string> fills;
  for (const char* box : {"x", "y", "tanh", "matmul|w [4, 4]", "tanh_backward"})
    fills.insert(picture.fills.at(box));
  CHECK(fills.size() == 5);
  CHECK(picture.fills.at("grad/x") == picture.fills.at("y"));
}

TEST_CASE_METHOD(Workspace, "the names of both of PyTorch's exporters give scopes") {
  Graph traced;
  Var h = traced.input("x", float32, {2});
  h = exp(h).named("/layer1/layer1.0/conv1/Conv_output_0");
  h = relu(h).named("/layer1/layer1.0/Relu_output_0");
  traced.set_outputs({neg(h).named("/layer1/layer1.1/Neg_output_0")});
  const Picture first(*this, to_dot(traced));
  CHECK(first.frames == Texts{"layer1", "layer1.0"});
  CHECK(first.boxes ==
        Texts{"/layer1/layer1.1/Neg_output_0", "exp|conv1", "neg|layer1.1", "relu", "x"});

  Graph dynamo;
  const auto weight = [&](const char* name) {
    return dynamo.parameter(name, Tensor(float32, {2}));
  };
  h = relu(dynamo.input("x", float32, {2}) * weight("layer1.0.a.weight"));
  h = (h + exp(dynamo.constant("token", Tensor(float32, {2})))) * weight("layer1.0.b.weight");
  dynamo.set_outputs({neg(h).named("y")});
  CHECK(Picture(*this, to_dot(dynamo, {.depth = 1})).boxes ==
        Texts{"layer1/layer1.0|mul, relu, exp, add, mul|4 parameters", "neg", "x", "y"});
}

TEST_CASE_METHOD(Workspace, "bodies are drawn beside their ops, or counted in them") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  graph.set_outputs({cond(
                         graph.input("p", boolean, {}), [&] { return Vars{sin(cos(x))}; },
                         [&] { return Vars{x}; })[0]
                         .named("y")});
  const Picture picture(*this, to_dot(graph, {.dims = {{"n", 5}}}));
  CHECK(picture.frames == Texts{"else_branch of cond", "then_branch of cond"});
  CHECK(std::ranges::count(picture.boxes, "argument 0|from x") == 2);
  CHECK(std::ranges::count(picture.arrows, "float32[5]") == 6);
  CHECK(Picture(*this, to_dot(graph, {.depth = 1})).boxes.front() ==
        "cond|then_branch: 2 ops|else_branch: 0 ops");
}

TEST_CASE_METHOD(Workspace, "what has no arrow shows its type, and an update its state") {
  Graph graph;
  CHECK(Picture(*this, to_dot(graph)).boxes.empty());
  graph.input("idle", int32, {3});
  graph.parameter("spare", Tensor(float32, {2}));
  const Var count = graph.state("count", Tensor(float32, {}));
  graph.set_update(count, count + 1);
  CHECK(Picture(*this, to_dot(graph)).boxes == Texts{"add|count []|b = 1|updates count|float32[]",
                                                     "idle|int32[3]", "parameter|spare [2]"});
}

TEST_CASE_METHOD(Workspace, "draw writes the format of the extension") {
  for (const auto& [file, mark] : {std::pair("it is.dot", "digraph"),
                                   {"it is.svg", "<svg"},
                                   {"it is.png", "PNG"},
                                   {"it is.pdf", "%PDF"}}) {
    CHECK(pullback(std::string("draw line.json --dim batch=9 -o '") + file + "'").out.empty());
    CHECK_THAT(read(file).substr(0, 400), mentions(mark));
  }
  CHECK_THAT(read("it is.svg"), mentions("float32[9, 2]"));
  CHECK_THAT(wrong_call("draw line.json -o line.jpg"), mentions(".svg"));
}

TEST_CASE_METHOD(Workspace, "draw keeps the old picture if Graphviz is missing or fails") {
  write("old.svg", "old");
  CHECK_THAT(draw_without_graphviz(*this), mentions("old.svg") && mentions("Install graphviz"));
  write_dot_program(*this, "echo '<svg'; echo 'Error: no room' >&2; exit 3");
  CHECK_THAT(draw_without_graphviz(*this), mentions("status 3: Error: no room"));
  write_dot_program(*this, "kill -9 $$");
  CHECK_THAT(draw_without_graphviz(*this), mentions("signal 9"));
  write_dot_program(*this, "");
  CHECK_THAT(draw_without_graphviz(*this), mentions("drew nothing"));
  CHECK(read("old.svg") == "old");
}
