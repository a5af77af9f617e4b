// Corners of the specification that ordinary files reach.
#include "onnx/model_builder.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback::testing {

TEST_CASE("Trilu takes any k") {
  const Tensor x = tensor({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  const auto k = [](std::int64_t value) { return Tensor::scalar(value); };
  check_onnx({"Trilu", {x, k(-1)}, {{"upper", 0}}}, {tensor({3, 3}, {0, 0, 0, 4, 0, 0, 7, 8, 0})});
  check_onnx({"Trilu", {x, k(-1)}}, {tensor({3, 3}, {1, 2, 3, 4, 5, 6, 0, 8, 9})});
  check_onnx({"Trilu", {x, k(INT64_MIN)}}, {x});
  check_onnx({"Trilu", {x, k(INT64_MAX)}, {{"upper", 0}}}, {x});
}

TEST_CASE("a negative sampling ratio of RoiAlign adapts to the box, as 0 does") {
  OnnxCall call{"RoiAlign", {wave({1, 1, 4, 4}), tensor({1, 4}, {0, 0, 3, 3}), int64s({0})}};
  const std::vector<Tensor> adaptive = run_onnx(call, true);
  call.attributes["sampling_ratio"] = -1;
  check_onnx(call, adaptive);
}

TEST_CASE("a backward Slice that starts before the front has the first element") {
  const Tensor x = tensor({5}, {1, 2, 3, 4, 5});
  const auto backwards = [&](std::int64_t start, std::int64_t end) {
    return OnnxCall{"Slice", {x, int64s({start}), int64s({end}), {}, int64s({-1})}};
  };
  check_onnx(backwards(-10, -20), {tensor({1}, {1})});
  check_onnx(backwards(INT64_MIN, INT64_MIN), {tensor({1}, {1})});
  check_onnx(backwards(-10, 0), {tensor({0}, {})});
  check_onnx(backwards(-3, -20), {tensor({3}, {3, 2, 1})});

  const Graph graph = Onnx()
                          .input("x", {"n"})
                          .stored("start", int64s({-3}))
                          .stored("end", int64s({-20}))
                          .stored("last", int64s({-1}))
                          .node("Slice", {"x", "start", "end", "last", "last"}, {"y"})
                          .output("y")
                          .import();
  CHECK(numbers(graph["y"], {{graph["x"], x}}) == Numbers{3, 2, 1});
  CHECK(numbers(graph["y"], {{graph["x"], tensor({2}, {1, 2})}}) == Numbers{1});
  CHECK(numbers(graph["y"], {{graph["x"], tensor({0}, {})}}).empty());
}

TEST_CASE("our own backward slice from before the front stays empty in ONNX") {
  Graph graph;
  graph.set_outputs({slice(graph.input("x", float32, {"n"}), 0, -3, -20, -1).named("y")});
  const Graph again = from_onnx(to_onnx(graph));
  CHECK(numbers(again["y"], {{again["x"], tensor({2}, {1, 2})}}).empty());
  CHECK(numbers(again["y"], {{again["x"], tensor({4}, {1, 2, 3, 4})}}) == Numbers{2, 1});
}

TEST_CASE("a 0 that is computed for Reshape copies the extent") {
  // The target is [n - 2, -1], and then [m, -1].
  const Onnx model = Onnx()
                         .input("x", {"n", 6})
                         .input("other", {"m"})
                         .stored("two", int64s({2}))
                         .stored("rest", int64s({-1}))
                         .node("Shape", {"x"}, {"n"}, {{"end", 1}})
                         .node("Sub", {"n", "two"}, {"fewer"})
                         .node("Concat", {"fewer", "rest"}, {"target"}, {{"axis", 0}})
                         .node("Reshape", {"x", "target"}, {"y"})
                         .node("Shape", {"other"}, {"m"})
                         .node("Concat", {"m", "rest"}, {"foreign"}, {{"axis", 0}})
                         .node("Reshape", {"x", "foreign"}, {"z"})
                         .output("y")
                         .output("z");
  const Graph graph = model.import();
  const auto shape = [&](const char* name, std::int64_t n, std::int64_t m) {
    return run(graph[name], {{graph["x"], wave({n, 6})}, {graph["other"], wave({m})}}).shape();
  };
  CHECK(shape("y", 2, 0) == Ints{2, 6});
  CHECK(shape("y", 4, 0) == Ints{2, 12});
  CHECK(shape("z", 4, 0) == Ints{4, 6});
  CHECK(shape("z", 4, 3) == Ints{3, 8});
}

TEST_CASE("opsets 28 and 29 are read with what they add") {
  const Tensor x = tensor({2}, {0, 1}), y = tensor({2}, {3, 2});
  check_onnx({"SwiGLU", {x, y}, {{"alpha", 2.0}}, 28}, {tensor({2}, {0, 1.761594})});
  check_onnx({"SpaceToDepth",
              {tensor({1, 2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7})},
              {{"blocksize", 2}, {"mode", "CRD"}},
              28},
             {tensor({1, 8, 1, 1}, {0, 1, 2, 3, 4, 5, 6, 7})});
  check_onnx({"Mod", {tensor({2}, {-5.5, 5.5}), y}, {}, 28}, {tensor({2}, {0.5, 1.5})});
  check_onnx({"BitShift", {int64s({-8, -8}), int64s({1, 64})}, {{"direction", "RIGHT"}}, 28},
             {int64s({-4, -1})});
  check_onnx({"GeGLU", {x, y}, {}, 29}, {tensor({2}, {0, 1.682689})});
  check_onnx({"Gemm", {y, tensor({2, 1}, {1, 2})}, {}, 29}, {tensor({1}, {7})});
  check_onnx({"HammingWindow", {Tensor::scalar(std::int64_t{2})}, {}, 29},
             {tensor({2}, {0.08, 1})});
}

TEST_CASE("a tensor without a dtype is an error only if the model reads it") {
  // The writer has no such type, so it is put in the bytes, just before the name.
  const auto with_float8 = [](Onnx model) {
    std::string bytes = model.stored("spare", Tensor::full(uint8, {3}, 1)).bytes();
    constexpr char float8 = 17;
    bytes.at(bytes.rfind("spare") - 3) = float8;
    return bytes;
  };
  const Onnx model = Onnx().input("x").node("Neg", {"x"}, {"y"}).output("y");
  const Graph graph = from_onnx(with_float8(model));
  CHECK(numbers(graph["y"], {{graph["x"], tensor({}, {2})}}) == Numbers{-2});
  CHECK_THROWS_WITH(from_onnx(with_float8(Onnx(model).node("Neg", {"spare"}, {"z"}).output("z"))),
                    mentions("tensor \"spare\": the element type FLOAT8E4M3FN is not supported"));
}

}  // namespace pullback::testing
