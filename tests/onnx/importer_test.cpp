#include "onnx/model_builder.hpp"
#include "pullback/autodiff.hpp"

namespace pullback::testing {

TEST_CASE("dim_params become symbols that are valid and stay distinct") {
  const Graph graph = Onnx()
                          .input("a", {"batch size", "batch_size", "2x", ""})
                          .input("b", {"batch size", -1})
                          .output("a")
                          .import();
  CHECK(graph["a"].shape() == Shape{"batch_size", "batch_size_", "dim_2x", "a_3"});
  CHECK(graph["b"].shape() == Shape{"batch_size", "b_1"});
}

TEST_CASE("a chain from Shape to Reshape and Expand folds away with its symbols kept") {
  const Graph graph =
      Onnx()
          .input("x", {"batch", "length", 6})
          .stored("zero", Tensor::scalar(std::int64_t{0}))
          .stored("front", int64s({0}))
          .stored("heads", int64s({0, 2, -1}))
          .stored("unset", int64s({-1}))
          .node("Shape", {"x"}, {"shape"})
          .node("Gather", {"shape", "zero"}, {"n"})
          .node("Unsqueeze", {"n", "front"}, {"list"})
          .node("Concat", {"list", "heads"}, {"target"}, {{"axis", 0}})
          .node("Reshape", {"x", "target"}, {"y"})
          .node("Concat", {"list", "unset", "unset", "unset", "unset"}, {"wide"}, {{"axis", 0}})
          .node("Equal", {"wide", "unset"}, {"is_unset"})
          .node("Neg", {"unset"}, {"one"})
          .node("Where", {"is_unset", "one", "wide"}, {"extents"})
          .node("Expand", {"y", "extents"}, {"z"})
          .output("z")
          .import();
  CHECK(graph["y"].shape() == Shape{"batch", "length", 2, 3});
  CHECK(graph["z"].shape() == Shape{"batch", "batch", "length", 2, 3});
  CHECK(graph.variables().size() == 3);
}

TEST_CASE("float initialisers are parameters, unless they are settings or running statistics") {
  const Graph graph =
      Onnx()
          .input("x", {"n", 2})
          .input("scale", {2})
          .stored("scale", tensor({2}, {1, 1}))
          .stored("zeros", tensor({2}, {0, 0}))
          .stored("variance", tensor({2}, {4, 4}))
          .stored("ceiling", tensor({}, {6}))
          .stored("extents", tensor({1}, {-1}))
          .node("Identity", {"zeros"}, {"mean"})
          .node("BatchNormalization", {"x", "scale", "zeros", "mean", "variance"}, {"h"})
          .node("Clip", {"h", "", "ceiling"}, {"clipped"})
          .node("Cast", {"extents"}, {"shape"}, {{"to", 7}})
          .node("Reshape", {"clipped", "shape"}, {"y"})
          .output("y")
          .import();
  CHECK(graph.inputs() == std::vector{graph["x"]});
  CHECK(graph.parameters() == std::vector{graph["scale"], graph["zeros"]});
  CHECK(graph.variables(VarKind::state) == std::vector{graph["mean"], graph["variance"]});
  CHECK(graph["y"].shape() == Shape{"2*n"});
  check_close(run(grad(graph["y"], graph["scale"]), {{graph["x"], tensor({1, 2}, {2, 20})}}), {2},
              {1, 0}, 1e-5);
}

TEST_CASE("nodes may come in any order, and values keep their names") {
  const Graph graph = Onnx()
                          .input("x")
                          .node("Identity", {"neg_1"}, {"y"})
                          .node("Neg", {"x"}, {"neg_1"})
                          .output("y")
                          .output("neg_1")
                          .output("x")
                          .import();
  CHECK(graph.outputs() == std::vector{graph["y"], graph["neg_1"], graph["x"]});
  CHECK(numbers(graph["y"], {{graph["x"], tensor({}, {2})}}) == Numbers{-2});
}

TEST_CASE("one error lists every unsupported operator with its nodes") {
  const onnx::Attribute branch = Onnx().node("Odd", {}, {"c"}).body();
  CHECK_THROWS_WITH(Onnx()
                        .node("Odd", {}, {"a"})
                        .node("Fused", {}, {"b"}, {}, "org")
                        .node("If", {"b"}, {"y"}, {{"then_branch", branch}})
                        .import(),
                    R"(unsupported operators: Odd (nodes "a" and "c") and org.Fused (node "b").)");
}

TEST_CASE("whatever a converter does not read or give is refused") {
  const Tensor x = tensor({1}, {1});
  const std::pair<OnnxCall, std::string> cases[] = {
      {{"Relu", {x}, {{"slope", 1}}}, "Relu \"y0\": the attribute slope is not supported"},
      {{"Relu", {x, x}}, "its input 1, \"x1\", is not supported"},
      {{"Relu", {x}, {}, 21, 2}, "its output 1, \"y1\", is not supported"},
      {{"Add", {x}}, "its input 1 is missing"},
      {{"Elu", {x}, {{"alpha", "one"}}}, "alpha has the wrong type"},
      {{"Gelu", {x}, {{"approximate", "erf"}}}, "must be none or tanh"},
      {{"Cast", {x}, {{"to", 8}}}, "STRING is not supported"},
      {{"ReduceSum", {x}, {{"axes", Ints{0}}}, 13}, "axes is not supported in opset 13"},
      {{"Add", {x, x}, {}, 6}, "opset 6 is too old"},
      {{"Add", {x, x}, {}, 30}, "opset 30 is too new"},
  };
  for (const auto& [call, message] : cases)
    CHECK_THROWS_WITH(run_onnx(call, true), mentions(message));
}

TEST_CASE("functions are inlined with their attributes, defaults and own opset") {
  const auto body =
      Onnx()
          .node("LeakyRelu", {"a"}, {"h"}, {{"alpha", onnx::AttributeReference{"slope"}}})
          .node("Clip", {"h"}, {"b"}, {{"max", 3.0}});
  Onnx model = Onnx()
                   .input("x", {2})
                   .node("F", {"x"}, {"h"}, {{"slope", 0.25}}, "local")
                   .node("F", {"h"}, {"y"}, {}, "local")
                   .output("y");
  model.model.functions.push_back(
      {"F", "local", {"a"}, {"b"}, body.model.graph.nodes, {{"", 10}}, {{"slope", 0.5}}});
  const Graph graph = model.import();
  CHECK(numbers(graph["y"], {{graph["x"], tensor({2}, {-8, 8})}}) == Numbers{-1, 3});

  model.model.functions[0].nodes = Onnx().node("F", {"a"}, {"b"}, {}, "local").model.graph.nodes;
  CHECK_THROWS_WITH(model.import(), mentions("the function F calls itself"));
}

TEST_CASE("sequences of a fixed length are taken apart at import") {
  Onnx model = Onnx()
                   .input("x", {"n", 3})
                   .input("which", {}, int64)
                   .stored("two", Tensor::scalar(std::int64_t{2}))
                   .stored("last", Tensor::scalar(std::int64_t{-1}))
                   .node("SplitToSequence", {"x", "two"}, {"parts"}, {{"axis", 1}})
                   .node("SequenceAt", {"parts", "last"}, {"tail"})
                   .node("SequenceErase", {"parts"}, {"front"})
                   .node("SequenceInsert", {"front", "tail", "last"}, {"turned"})
                   .node("ConcatFromSequence", {"turned"}, {"y"}, {{"axis", 1}})
                   .node("SplitToSequence", {"x"}, {"columns"}, {{"axis", 1}, {"keepdims", 0}})
                   .node("SequenceLength", {"columns"}, {"count"})
                   .node("SequenceAt", {"columns", "which"}, {"column"})
                   .output("y")
                   .output("count")
                   .output("column");
  const Graph graph = model.import();
  const Feeds feeds = {{graph["x"], tensor({1, 3}, {1, 2, 3})},
                       {graph["which"], Tensor::scalar(std::int64_t{1})}};
  CHECK(graph["y"].shape() == Shape{"n", 3});
  CHECK(numbers(graph["y"], feeds) == Numbers{3, 1, 2});
  CHECK(numbers(graph["count"], feeds) == Numbers{3});
  check_close(run(graph["column"], feeds), {1}, {2});
  CHECK_THROWS_WITH(Onnx(model).output("parts").import(), mentions("is a sequence"));
  CHECK_THROWS_WITH(Onnx(model).node("SequenceAt", {"parts", "two"}, {"z"}).import(),
                    mentions("the sequence has 2 items"));
  CHECK_THROWS_WITH(model.node("SplitToSequence", {"x", "two"}, {"rows"}).import(),
                    mentions("the last may be shorter"));
}

}  // namespace pullback::testing
