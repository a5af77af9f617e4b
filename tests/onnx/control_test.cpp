#include "onnx/model_builder.hpp"
#include "pullback/autodiff.hpp"

namespace pullback::testing {
namespace {

// Squares its value while that stays below 100, and also gives it as a scan output if asked.
onnx::Attribute squaring_body(bool with_output) {
  Onnx body;
  body.input("i", {}, int64).input("go", {}, boolean).input("v");
  body.node("Constant", {}, {"limit"}, {{"value_float", 100.0}}).node("Mul", {"v", "v"}, {"next"});
  body.node("Less", {"next", "limit"}, {"again"}).output("again").output("next");
  return (with_output ? body.output("next") : body).body();
}

}  // namespace

TEST_CASE("If reads outer values, and passes gradients to a branch's own initialiser") {
  const onnx::Attributes branches = {
      {"then_branch",
       Onnx().stored("w", tensor({}, {3})).node("Mul", {"x", "w"}, {"y"}).output("y").body()},
      {"else_branch",
       Onnx().stored("w", tensor({}, {5})).node("Add", {"x", "w"}, {"y"}).output("y").body()}};
  const Graph graph = Onnx()
                          .input("c", {}, boolean)
                          .input("x")
                          .node("If", {"c"}, {"y"}, branches)
                          .output("y")
                          .import();
  const auto feeds = [&](bool holds) {
    return Feeds{{graph["c"], Tensor::scalar(holds)}, {graph["x"], tensor({}, {2})}};
  };
  CHECK(numbers(graph["y"], feeds(true)) == Numbers{6});
  CHECK(numbers(graph["y"], feeds(false)) == Numbers{7});
  CHECK(numbers(grad(graph["y"], graph["w"]), feeds(true)) == Numbers{2});
}

TEST_CASE("Loop ends at its trip count or when its condition fails") {
  const Tensor two = tensor({}, {2}), yes = Tensor::scalar(true), many = tensor({}, {9}, int64),
               few = tensor({}, {2}, int64);
  const onnx::Attributes plain = {{"body", squaring_body(false)}},
                         stacking = {{"body", squaring_body(true)}};
  check_onnx({"Loop", {{}, yes, two}, plain}, {tensor({}, {256})});
  check_onnx({"Loop", {few, yes, two}, plain}, {tensor({}, {16})});
  check_onnx({"Loop", {many, yes, two}, stacking}, {tensor({}, {256}), tensor({3}, {4, 16, 256})});
  check_onnx({"Loop", {few, {}, two}, stacking}, {tensor({}, {16}), tensor({2}, {4, 16})});
  check_onnx({"Loop", {many, Tensor::scalar(false), two}, stacking}, {two, tensor({0}, {})});
}

TEST_CASE("a Loop that stops early has a gradient") {
  for (const Names& outputs : {Names{"y"}, Names{"y", "all"}}) {
    const Graph graph =
        Onnx()
            .input("x")
            .stored("m", tensor({}, {9}, int64))
            .stored("c", Tensor::scalar(true))
            .node("Loop", {"m", "c", "x"}, outputs, {{"body", squaring_body(outputs.size() > 1)}})
            .output("y")
            .import();
    CHECK(numbers(grad(graph["y"], graph["x"]), {{graph["x"], tensor({}, {2})}}) == Numbers{1024});
  }
}

TEST_CASE("a Loop draws anew on each trip") {
  Onnx body;
  body.input("i", {}, int64).input("go", {}, boolean).input("v");
  body.node("RandomUniformLike", {"v"}, {"drawn"}).output("go").output("v").output("drawn");
  const Graph graph = Onnx()
                          .stored("m", tensor({}, {2}, int64))
                          .stored("x", tensor({}, {0}))
                          .node("Loop", {"m", "", "x"}, {"y", "all"}, {{"body", body.body()}})
                          .output("all")
                          .import();
  const Numbers draws = numbers(graph["all"]);
  CHECK(draws.at(0) != draws.at(1));
}

TEST_CASE("Scan follows its axes and directions, and in opset 8 has a batch") {
  const onnx::Attribute body =
      Onnx().input("s").input("x").node("Add", {"s", "x"}, {"t"}).output("t").output("t").body();
  const Tensor x = tensor({2, 3}, {1, 2, 3, 4, 5, 6}), zeros = tensor({2}, {0, 0}),
               totals = tensor({2}, {6, 15});
  check_onnx({"Scan",
              {zeros, x},
              {{"body", body},
               {"num_scan_inputs", 1},
               {"scan_input_axes", Ints{-1}},
               {"scan_input_directions", Ints{1}},
               {"scan_output_axes", Ints{1}},
               {"scan_output_directions", Ints{1}}}},
             {totals, tensor({2, 3}, {6, 5, 3, 15, 11, 6})});
  check_onnx({"Scan", {{}, zeros, x}, {{"body", body}, {"num_scan_inputs", 1}}, 8},
             {totals, tensor({2, 3}, {1, 3, 6, 4, 9, 15})});
}

}  // namespace pullback::testing
