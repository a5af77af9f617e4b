#include "onnx/model_builder.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/pullback.hpp"

namespace pullback::testing::changing_shapes_test {

Onnx loop_body() { return Onnx().input("i", {}, int64).input("go", {}, boolean); }

Onnx loop_body_of_a_sequence() {
  Onnx body = loop_body();
  body.model.graph.inputs.push_back({.name = "s", .is_tensor = false});
  return body;
}

// x is float32[n], and "n" its length.
Onnx with_list() {
  return Onnx()
      .input("x", {"n"})
      .stored("zero", int64s({0}))
      .stored("one", int64s({1}))
      .stored("yes", Tensor::scalar(true))
      .node("Size", {"x"}, {"n"});
}

Feeds fed(const Graph& graph, const Numbers& x) {
  return {{graph["x"], tensor({std::ssize(x)}, x)}};
}

// Also once the model has been saved and loaded, in both formats.
void check_model(const Graph& model, const Numbers& x, const Ints& shape, const Numbers& y,
                 const Numbers& slopes) {
  for (const Graph& graph : {from_json(to_json(model)), from_onnx(to_onnx(model))})
    check_close(run(graph["y"], fed(graph, x)), shape, y);
  const Ints length = {std::ssize(x)};
  check_close(run(grad(model["y"], model["x"]), fed(model, x)), length, slopes);
  double total = 0;
  for (const double slope : slopes) total += slope;
  check_close(run(sum(jvp({model["y"]}, {model["x"]}, {ones_like(model["x"])})[0]), fed(model, x)),
              {}, {total});
}

TEST_CASE("an If's branches may differ in their extents") {
  const Graph graph =
      with_list()
          .stored("nothing", tensor({}, {0}))
          .node("ReduceSum", {"x"}, {"total"}, {{"keepdims", 0}})
          .node("Greater", {"total", "nothing"}, {"c"})
          .node("If", {"c"}, {"z"},
                {{"then_branch",
                  Onnx().node("Concat", {"x", "x"}, {"a"}, {{"axis", 0}}).output("a").body()},
                 {"else_branch", Onnx()
                                     .node("Less", {"x", "nothing"}, {"negative"})
                                     .node("Compress", {"x", "negative"}, {"b"})
                                     .output("b")
                                     .body()}})
          .node("Mul", {"z", "z"}, {"y"})
          .output("y")
          .import();
  check_model(graph, {1, 2}, {4}, {1, 4, 1, 4}, {4, 8});
  check_model(graph, {-3, 1, -2}, {2}, {9, 4}, {-6, 0, -4});
  check_model(graph, {0}, {0}, {}, {0});
}

// As PyTorch writes x.squeeze(0).
Onnx squeezing() {
  return with_list()
      .node("Equal", {"n", "one"}, {"c"})
      .node("If", {"c"}, {"z"},
            {{"then_branch", Onnx().node("Squeeze", {"x", "zero"}, {"a"}).output("a").body()},
             {"else_branch", Onnx().node("Identity", {"x"}, {"b"}).output("b").body()}});
}

TEST_CASE("after branches of different ranks, each goes on until the ranks agree") {
  const Graph graph = squeezing()
                          .node("Shape", {"z"}, {"shape"})
                          .node("Size", {"shape"}, {"rank"})
                          .node("CastLike", {"rank", "x"}, {"factor"})
                          .node("Add", {"z", "factor"}, {"shifted"})
                          .node("Mul", {"shifted", "x"}, {"y"})
                          .output("y")
                          .import();
  check_model(graph, {3}, {1}, {9}, {6});
  check_model(graph, {3, 4}, {2}, {12, 20}, {7, 9});
  CHECK(Interpreter(graph).prepare({{graph["x"]}, {{"n", 2}}, {graph["y"]}}).is_complete());
}

TEST_CASE("where the ranks never agree, the declared one runs and the other is an error") {
  Onnx model = squeezing().node("Mul", {"z", "z"}, {"y"}).output("y");
  const Graph squeezed = model.import();
  check_close(run(squeezed["y"], fed(squeezed, {3})), {}, {9});
  check_close(run(grad(squeezed["y"], squeezed["x"]), fed(squeezed, {3})), {1}, {6});
  CHECK_THROWS_WITH(run(squeezed["y"], fed(squeezed, {3, 4})), mentions("takes its else_branch"));
  CHECK_THROWS_WITH(run(grad(squeezed["z"], squeezed["x"]), fed(squeezed, {3, 4})),
                    mentions("takes its else_branch"));

  model.model.graph.outputs[0] = {"y", onnx::to_element_type(float32),
                                  std::vector<onnx::Dimension>{"n"}};
  const Graph kept = model.import();
  check_close(run(kept["y"], fed(kept, {3, 4})), {2}, {9, 16});
  CHECK_THROWS_WITH(run(kept["y"], fed(kept, {3})), mentions("takes its then_branch"));
}

TEST_CASE("many squeezes in a row import without trying every combination") {
  Onnx model = with_list().node("Identity", {"x"}, {"v0"});
  for (int i = 0; i < 40; ++i) {
    const auto name = [&](const char* stem, int step = 0) {
      return stem + std::to_string(i + step);
    };
    model.node("Equal", {"n", "one"}, {name("c")})
        .node(
            "If", {name("c")}, {name("z")},
            {{"then_branch", Onnx().node("Squeeze", {name("v"), "zero"}, {"a"}).output("a").body()},
             {"else_branch", Onnx().node("Identity", {name("v")}, {"b"}).output("b").body()}})
        .node("Add", {name("z"), "x"}, {name("v", 1)});
  }
  const Graph graph = model.output("v40").import();
  check_close(run(graph["v40"], fed(graph, {2})), {1}, {82});
}

TEST_CASE("a sequence that a Loop appends to is its stacked output") {
  Onnx body = loop_body_of_a_sequence();
  body.node("Gather", {"x", "i"}, {"item"})
      .node("Mul", {"item", "item"}, {"square"})
      .node("SequenceInsert", {"s", "item"}, {"longer"})
      .node("SequenceInsert", {"longer", "square"}, {"next"})
      .output("go")
      .output("next");
  const Graph graph =
      with_list()
          .node("SequenceEmpty", {}, {"empty"})
          .node("Loop", {"n", "yes", "empty"}, {"all"}, {{"body", body.body()}})
          .node("ConcatFromSequence", {"all"}, {"y"}, {{"axis", 0}, {"new_axis", 1}})
          .output("y")
          .import();
  check_model(graph, {2, 3}, {4}, {2, 4, 3, 9}, {5, 7});
  CHECK(Interpreter(graph).prepare({{graph["x"]}, {{"n", 500}}, {graph["y"]}}).is_complete());
}

TEST_CASE("a Loop may read a sequence while it grows, and append in a branch") {
  // Appends x[i] times the number of items so far, if x[i] is positive.
  const onnx::Attributes branches = {
      {"then_branch", Onnx().node("SequenceInsert", {"s", "scaled"}, {"a"}).output("a").body()},
      {"else_branch", Onnx().node("Identity", {"s"}, {"b"}).output("b").body()}};
  Onnx body = loop_body_of_a_sequence();
  body.node("Gather", {"x", "i"}, {"item"})
      .node("SequenceLength", {"s"}, {"count"})
      .node("CastLike", {"count", "x"}, {"factor"})
      .node("Mul", {"item", "factor"}, {"scaled"})
      .node("Greater", {"item", "nothing"}, {"c"})
      .node("If", {"c"}, {"next"}, branches)
      .output("go")
      .output("next");
  const Graph graph =
      with_list()
          .stored("nothing", tensor({}, {0}))
          .node("SequenceEmpty", {}, {"empty"})
          .node("Loop", {"n", "yes", "empty"}, {"all"}, {{"body", body.body()}})
          .node("ConcatFromSequence", {"all"}, {"y"}, {{"axis", 0}, {"new_axis", 1}})
          .output("y")
          .import();
  check_model(graph, {5, -1, 6, 7}, {3}, {0, 6, 14}, {0, 0, 1, 2});
  check_model(graph, {-5}, {0}, {}, {0});
}

TEST_CASE("a sequence may have as many items as a symbolic axis") {
  const Graph graph = with_list()
                          .stored("last", tensor({}, {-1}, int64))
                          .stored("second", tensor({}, {1}, int64))
                          .node("SplitToSequence", {"x"}, {"items"})
                          .node("SequenceAt", {"items", "last"}, {"tail"})
                          .node("SequenceErase", {"items", "second"}, {"fewer"})
                          .node("SequenceInsert", {"fewer", "tail", "last"}, {"more"})
                          .node("ConcatFromSequence", {"more"}, {"y"}, {{"axis", -1}})
                          .output("y")
                          .import();
  check_model(graph, {1, 2, 3, 4}, {4}, {1, 3, 4, 4}, {1, 0, 1, 2});
  CHECK_THROWS_AS(run(graph["y"], fed(graph, {1})), Error);
}

TEST_CASE("PyTorch's unbind drops the axis, though it gives a size") {
  const Graph graph = Onnx()
                          .input("x", {"n", 2})
                          .stored("one", tensor({}, {1}, int64))
                          .node("SplitToSequence", {"x", "one"}, {"rows"}, {{"keepdims", 0}})
                          .node("SequenceAt", {"rows", "one"}, {"y"})
                          .output("y")
                          .import();
  check_close(run(graph["y"], {{graph["x"], tensor({2, 2}, {1, 2, 3, 4})}}), {2}, {3, 4});
}

TEST_CASE("a carried tensor that grows by the same amount in each trip has a known shape") {
  Onnx body = loop_body().input("v", {"m"});
  body.node("ReduceSum", {"v"}, {"total"})
      .node("Concat", {"v", "total"}, {"next"}, {{"axis", 0}})
      .output("go")
      .output("next");
  const Graph graph =
      with_list().node("Loop", {"n", "", "x"}, {"y"}, {{"body", body.body()}}).output("y").import();
  check_model(graph, {1, 2}, {4}, {1, 2, 3, 6}, {4, 4});
  CHECK(graph["y"].shape() == Shape{2 * Dim("n")});
}

TEST_CASE("a carried tensor may outgrow any first guess, or shrink") {
  const auto model = [](const Onnx& step, const char* comparison, std::int64_t bound) {
    Onnx body = step;
    body.stored("bound", tensor({}, {static_cast<double>(bound)}, int64))
        .node("Size", {"next"}, {"size"})
        .node(comparison, {"size", "bound"}, {"again"})
        .output("again")
        .output("next");
    return with_list()
        .node("Loop", {"", "yes", "x"}, {"last"}, {{"body", body.body()}})
        .node("ReduceSum", {"last"}, {"y"})
        .output("y")
        .import();
  };
  const Onnx start = loop_body().input("v", {"m"});
  const Graph doubling =
      model(Onnx(start).node("Concat", {"v", "v"}, {"next"}, {{"axis", 0}}), "Less", 200);
  check_model(doubling, {1, 2, 3}, {1}, {6 * 128}, {128, 128, 128});
  // Sums of neighbours, down to one: the slopes are a row of Pascal's triangle.
  const Graph summing = model(Onnx(start)
                                  .stored("back", int64s({-1}))
                                  .stored("end", int64s({1000}))
                                  .node("Slice", {"v", "zero", "back"}, {"left"})
                                  .node("Slice", {"v", "one", "end"}, {"right"})
                                  .node("Add", {"left", "right"}, {"next"}),
                              "Greater", 1);
  check_model(summing, {1, 2, 3, 4, 5}, {1}, {48}, {1, 4, 6, 4, 1});
}

TEST_CASE("loops that grow inside one another are refused before they take long") {
  const auto nested = [](int depth) {
    Onnx body = loop_body().input("v", {"m"});
    body.node("Concat", {"v", "v"}, {"next"}, {{"axis", 0}}).output("go").output("next");
    for (int i = 1; i < depth; ++i) {
      const onnx::Attribute inner = body.body();
      body = loop_body().input("v", {"m"});
      body.node("Loop", {"n", "", "v"}, {"next"}, {{"body", inner}}).output("go").output("next");
    }
    return with_list().node("Loop", {"n", "", "x"}, {"y"}, {{"body", body.body()}}).output("y");
  };
  check_model(nested(2).import(), {7}, {2}, {7, 7}, {2});
  CHECK_THROWS_WITH(nested(14).import(), mentions("Nest fewer"));
}

TEST_CASE("axes named None are unknown, each for itself") {
  const Graph graph = Onnx().input("x", {"None", "None"}).output("x").import();
  CHECK(graph["x"].shape() == Shape{"x_0", "x_1"});
}

}  // namespace pullback::testing::changing_shapes_test
