// Where an ONNX operator differs from the op that it becomes, or from itself in another opset.
#include "onnx/model_builder.hpp"

namespace pullback::testing {

TEST_CASE("Softmax spans all trailing axes before opset 13, and one axis since") {
  const Tensor zeros(float32, {1, 2, 2});
  check_onnx({"Softmax", {zeros}, {{"axis", 1}}, 11}, {Tensor::full(float32, {1, 2, 2}, 0.25)});
  check_onnx({"Softmax", {zeros}, {{"axis", 1}}, 13}, {Tensor::full(float32, {1, 2, 2}, 0.5)});
}

TEST_CASE("reductions and running sums take their axes as attributes, stored or fed") {
  const Tensor x = tensor({2, 1, 3}, {1, 2, 3, 4, 5, -6}, int32);
  check_onnx({"ReduceSum", {x}, {{"axes", Ints{0}}}, 11}, {tensor({1, 1, 3}, {5, 7, -3}, int32)});
  check_onnx({"ReduceSum", {x, int64s({1, -3})}}, {tensor({1, 1, 3}, {5, 7, -3}, int32)});
  check_onnx({"ReduceMean", {x, int64s({0})}, {{"keepdims", 0}}},
             {tensor({1, 3}, {2, 3, -1}, int32)});
  check_onnx({"ReduceMax", {x, int64s({})}, {{"keepdims", 0}}}, {tensor({}, {5}, int32)});
  check_onnx({"ReduceL1", {x}, {{"noop_with_empty_axes", 1}}},
             {tensor({2, 1, 3}, {1, 2, 3, 4, 5, 6}, int32)});
  check_onnx({"CumSum", {x, tensor({}, {-1}, int32)}, {{"reverse", 1}}},
             {tensor({2, 1, 3}, {6, 5, 3, 3, -1, -6}, int32)});
  CHECK_THROWS_AS(run_onnx({"ReduceSum", {x, int64s({0, -3})}}, true), Error);
}

TEST_CASE("shape operators take their settings as attributes in old opsets") {
  const Tensor x = tensor({1, 3}, {1, 2, 3});
  check_onnx({"Slice", {x}, {{"starts", Ints{1}}, {"ends", Ints{9}}, {"axes", Ints{1}}}, 9},
             {tensor({1, 2}, {2, 3})});
  check_onnx({"Pad", {x}, {{"pads", Ints{0, 1, 0, -1}}, {"value", 7.0}}, 10},
             {tensor({1, 3}, {7, 1, 2})});
  check_onnx({"Squeeze", {x}, {{"axes", Ints{0}}}, 11}, {tensor({3}, {1, 2, 3})});
  check_onnx({"Split", {x}, {{"split", Ints{1, 2}}, {"axis", 1}}, 11},
             {tensor({1, 1}, {1}), tensor({1, 2}, {2, 3})});
  check_onnx({"TopK", {x}, {{"k", 1}}, 9}, {tensor({1, 1}, {3}), tensor({1, 1}, {2}, int64)});
}

TEST_CASE("Reshape copies the extent for a 0, unless zero is allowed") {
  check_onnx({"Reshape", {Tensor(float32, {2, 3}), int64s({0, 1, -1})}},
             {Tensor(float32, {2, 1, 3})});
  check_onnx({"Reshape", {Tensor(float32, {0, 3}), int64s({3, 0})}, {{"allowzero", 1}}},
             {Tensor(float32, {3, 0})});
}

TEST_CASE("Squeeze without axes keeps symbolic extents, and fails if one turns out to be 1") {
  const Graph graph =
      Onnx().input("x", {"n", 1}).node("Squeeze", {"x"}, {"y"}).output("y").import();
  check_close(run(graph["y"], {{graph["x"], tensor({2, 1}, {1, 2})}}), {2}, {1, 2});
  CHECK_THROWS_WITH(run(graph["y"], {{graph["x"], tensor({1, 1}, {1})}}),
                    mentions("would change the rank"));
}

TEST_CASE(
    "the indices of GatherElements and ScatterElements cover a corner, and do not broadcast") {
  const Tensor x = tensor({2, 3}, {1, 2, 3, 4, 5, 6}), indices = tensor({1, 2}, {1, 0}, int64);
  check_onnx({"GatherElements", {x, indices}, {{"axis", 1}}}, {tensor({1, 2}, {2, 1})});
  check_onnx({"ScatterElements", {x, indices, tensor({1, 2}, {10, 20})}, {{"reduction", "add"}}},
             {tensor({2, 3}, {1, 22, 3, 14, 5, 6})});
}

TEST_CASE("OneHot counts negative indices from the end only since opset 11") {
  const std::vector<std::optional<Tensor>> inputs = {int64s({-1}), tensor({}, {2}),
                                                     tensor({2}, {5, 7})};
  check_onnx({"OneHot", inputs, {}, 9}, {tensor({1, 2}, {5, 5})});
  check_onnx({"OneHot", inputs, {}, 11}, {tensor({1, 2}, {5, 7})});
}

TEST_CASE("Gemm scales and transposes, and PRelu broadcasts its slope from the last axis") {
  const Tensor a = tensor({2, 1}, {1, 2}), b = tensor({2, 2}, {1, 2, 3, 4});
  check_onnx({"Gemm", {a, b, tensor({2}, {2, 4})}, {{"transA", 1}, {"beta", 0.5}}},
             {tensor({1, 2}, {8, 12})});
  check_onnx({"Gemm", {b, a, a}, {{"alpha", 2.0}}}, {tensor({2, 1}, {11, 24})});
  check_onnx({"PRelu", {Tensor::full(float32, {1, 2, 2}, -1), tensor({2}, {1, 2})}},
             {tensor({1, 2, 2}, {-1, -2, -1, -2})});
}

TEST_CASE("normalisations follow the forms of their old opsets") {
  const Tensor x = tensor({1, 2, 1}, {1, 3}), scale = tensor({1}, {2}), bias = tensor({1}, {1});
  check_onnx({"GroupNormalization", {x, scale, bias}, {{"num_groups", 1}}, 18},
             {tensor({1, 2, 1}, {-1, 3})});
  const Tensor ones = tensor({1, 2}, {1, 1});
  check_onnx({"BatchNormalization",
              {x.reshape({1, 1, 2}), ones, ones, tensor({1, 2}, {0, 5}), ones},
              {{"spatial", 0}},
              7},
             {tensor({1, 1, 2}, {2, -1})});
  check_onnx({"BatchNormalization", {x.reshape({2}), scale, bias, bias, bias}, {{"spatial", 1}}, 7},
             {tensor({2}, {1, 5})});
}

TEST_CASE("Dropout in training scales what its mask keeps") {
  const std::vector<Tensor> results =
      run_onnx({"Dropout",
                {Tensor::full(float32, {2}, 3), tensor({}, {0}), Tensor::scalar(true)},
                {{"seed", 1}},
                21,
                2},
               true);
  CHECK(results == std::vector{tensor({2}, {3, 3}), tensor({2}, {1, 1}, boolean)});
  const Graph graph = Onnx()
                          .input("x", {1000})
                          .stored("r", tensor({}, {0.75}))
                          .stored("t", Tensor::scalar(true))
                          .node("Dropout", {"x", "r", "t"}, {"y", "mask"})
                          .output("y")
                          .output("mask")
                          .import();
  const auto drawn =
      Interpreter(graph).run(graph.outputs(), {{graph["x"], Tensor::full(float32, {1000}, 0.25)}});
  CHECK(drawn[0] == drawn[1].cast(float32));
  CHECK(std::abs(std::ranges::count(drawn[1].values<bool>(), true) - 250) < 60);
}

TEST_CASE("an output that is named but never read does not change what a node becomes") {
  const Onnx model = Onnx(13)
                         .input("x", {"n", 1, 2})
                         .stored("r", tensor({}, {0.75}))
                         .stored("t", Tensor::scalar(true))
                         .stored("one", tensor({1}, {1}))
                         .node("Dropout", {"x", "r", "t"}, {"y", "mask"})
                         .node("MaxPool", {"x"}, {"p", "places"}, {{"kernel_shape", Ints{2}}})
                         .node("BatchNormalization", {"x", "one", "one", "one", "one"},
                               {"b", "mean", "variance", "saved_mean", "saved_variance"})
                         .output("y")
                         .output("p")
                         .output("b");
  const Graph graph = model.import();
  CHECK(graph["y"].producer().is("dropout"));
  CHECK(graph["y"].producer().flag("training"));
  CHECK(graph["p"].producer().is("max_pool"));
  CHECK(graph["b"].producer().outputs().size() == 3);
  CHECK_THROWS_WITH(Onnx(model).output("saved_mean").import(), mentions("is not supported"));

  const onnx::Attribute reader = Onnx().node("Not", {"mask"}, {"z"}).output("z").body();
  const Graph masked =
      Onnx(model)
          .node("If", {"t"}, {"w"}, {{"then_branch", reader}, {"else_branch", reader}})
          .output("w")
          .import();
  CHECK(masked["y"].producer().is("where"));
}

TEST_CASE("ConvTranspose crops or extends to its output_shape") {
  const Tensor x = tensor({1, 1, 2}, {1, 10}), w = tensor({1, 1, 2}, {1, 2}),
               bias = tensor({1}, {0.5});
  check_onnx({"ConvTranspose", {x, w}, {{"output_shape", Ints{2}}}}, {tensor({1, 1, 2}, {12, 20})});
  check_onnx({"ConvTranspose", {x, w}, {{"auto_pad", "SAME_UPPER"}}}, {tensor({1, 1, 2}, {1, 12})});
  check_onnx({"ConvTranspose", {x, w, bias}, {{"dilations", Ints{2}}, {"output_padding", Ints{1}}}},
             {tensor({1, 1, 5}, {1.5, 10.5, 2.5, 20.5, 0.5})});
}

TEST_CASE("MaxPool's indices count through the whole tensor, and MaxUnpool undoes it") {
  const Tensor x = tensor({1, 2, 2, 2}, {0, 9, 0, 0, 0, 0, 8, 0}),
               maxima = tensor({1, 2, 1, 1}, {9, 8});
  const Tensor indices = tensor({1, 2, 1, 1}, {1, 6}, int64);
  const onnx::Attributes window = {{"kernel_shape", Ints{2, 2}}};
  check_onnx({"MaxPool", {x}, window}, {maxima, indices});
  check_onnx({"MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}, {"storage_order", 1}}},
             {maxima, tensor({1, 2, 1, 1}, {2, 5}, int64)});
  check_onnx({"MaxUnpool", {maxima, indices}, window}, {x});
  CHECK_THROWS_WITH(run_onnx({"MaxUnpool", {maxima, indices, int64s({1, 2, 3, 3})}, window}, false),
                    mentions("releases of ONNX disagree"));
}

TEST_CASE("losses have their classes on axis 1, with weights and an ignored label") {
  const Tensor x = tensor({1, 2, 3}, {-1, -2, -3, -4, -5, -6});
  const Tensor labels = tensor({1, 3}, {1, 7, 0}, int32);
  check_onnx({"NegativeLogLikelihoodLoss", {x, labels, tensor({2}, {3, 1})}, {{"ignore_index", 7}}},
             {tensor({}, {3.25})});
  check_onnx(
      {"SoftmaxCrossEntropyLoss", {Tensor(float32, {1, 2}), int64s({1})}, {{"reduction", "none"}}},
      {tensor({1}, {std::log(2)}), Tensor::full(float32, {1, 2}, -std::log(2))});
}

TEST_CASE("BitCast keeps the bits, and Det takes a batch") {
  check_onnx({"BitCast", {tensor({1}, {-2}, float16)}, {{"to", 4}}, 26},
             {tensor({1}, {0xc000}, uint16)});
  check_onnx({"Det", {tensor({1, 2, 2}, {1, 2, 3, 4})}}, {tensor({1}, {-2})});
}

TEST_CASE("random operators draw from their distributions, in streams that their seeds pick") {
  const auto drawn = [](double seed) {
    return run_onnx({"RandomUniform", {}, {{"shape", Ints{50}}, {"low", 0.5}, {"seed", seed}}},
                    false)[0];
  };
  CHECK(drawn(0.25) == drawn(0.25));
  CHECK(drawn(0.25) != drawn(0.75));
  CHECK(std::ranges::min(drawn(1).to_vector<double>()) >= 0.5);
  check_onnx({"RandomNormalLike", {int64s({1, 2})}, {{"mean", 3.0}, {"scale", 0.0}, {"dtype", 11}}},
             {tensor({2}, {3, 3}, float64)});
  check_onnx({"Bernoulli", {tensor({2}, {0, 1})}}, {tensor({2}, {0, 1})});
  check_onnx({"Multinomial", {tensor({1, 2}, {-99, 99})}, {{"sample_size", 2}}},
             {tensor({1, 2}, {1, 1}, int32)});
}

TEST_CASE("TfIdfVectorizer counts n-grams, with skips") {
  OnnxCall call{"TfIdfVectorizer",
                {int64s({5, 6, 6, 5})},
                {{"mode", "TF"},
                 {"min_gram_length", 1},
                 {"max_gram_length", 2},
                 {"max_skip_count", 1},
                 {"pool_int64s", Ints{6, 5, 6, 5, 5}},
                 {"ngram_counts", Ints{0, 1}},
                 {"ngram_indexes", Ints{2, 1, 0}}}};
  check_onnx(call, {tensor({3}, {0, 2, 2})});
  call.attributes["mode"] = "IDF";
  call.attributes["weights"] = Numbers{3, 4, 3};
  check_onnx(call, {tensor({3}, {0, 4, 3})});
  call.attributes["weights"] = Numbers{3, 4, 5};
  CHECK_THROWS_WITH(run_onnx(call, true), mentions("disagree"));
}

}  // namespace pullback::testing
