// Resampling and boxes. Results for `wave` inputs are ONNX Runtime's.
#include "onnx/model_builder.hpp"

namespace pullback::testing {

TEST_CASE("Resize and Upsample follow the coordinates of their opsets") {
  const Tensor x = tensor({4}, {1, 2, 3, 4}), nothing(float32, {0});
  check_onnx({"Upsample", {x}, {{"scales", Numbers{1.5}}, {"mode", "linear"}}, 7},
             {tensor({6}, {1, 5.0 / 3, 7.0 / 3, 3, 11.0 / 3, 4})});
  check_onnx({"Resize", {x.reshape({2, 2}), tensor({2}, {1.5, 1})}, {}, 10},
             {tensor({3, 2}, {1, 2, 1, 2, 3, 4})});
  check_onnx({"Resize", {x, tensor({1}, {0.6})}, {}, 10}, {tensor({2}, {1, 3})});
  check_onnx({"Resize", {x, nothing, nothing, int64s({2})}, {{"mode", "linear"}}, 11},
             {tensor({2}, {1.5, 3.5})});
  check_onnx(
      {"Resize",
       {x, nothing, tensor({1}, {0.5})},
       {{"coordinate_transformation_mode", "tf_half_pixel_for_nn"}, {"nearest_mode", "floor"}},
       11},
      {tensor({2}, {2, 4})});
  check_onnx({"Resize",
              {x.reshape({1, 4}), tensor({2}, {0.5, 1.5}), std::nullopt, int64s({2})},
              {{"coordinate_transformation_mode", "tf_crop_and_resize"},
               {"mode", "linear"},
               {"axes", Ints{-1}},
               {"extrapolation_value", 9.0}}},
             {tensor({1, 2}, {2.5, 9})});
}

TEST_CASE("Resize by stored scales keeps symbolic extents, and does not train its scales") {
  const Graph graph = Onnx()
                          .input("x", {"n", 3, "h", 4})
                          .stored("scales", tensor({4}, {1, 1, 2, 2}))
                          .node("Resize", {"x", "", "scales"}, {"y"})
                          .output("y")
                          .import();
  CHECK(graph["y"].shape() == Shape{"n", 3, "2*h", 8});
  CHECK(graph.parameters().empty());
}

TEST_CASE("Resize to sizes that are computed keeps the extents that are known") {
  const Graph graph = Onnx()
                          .input("x", {"n", 2})
                          .input("width", {1})
                          .node("Shape", {"x"}, {"batch"}, {{"end", 1}})
                          .node("Cast", {"width"}, {"whole"}, {{"to", 7}})
                          .node("Concat", {"batch", "whole"}, {"sizes"}, {{"axis", 0}})
                          .node("Resize", {"x", "", "", "sizes"}, {"y"})
                          .output("y")
                          .import();
  CHECK(graph["y"].dim(0) == Dim("n"));
  const Feeds feeds = {{graph["x"], tensor({1, 2}, {1, 2})}, {graph["width"], tensor({1}, {4})}};
  check_close(run(graph["y"], feeds), {1, 4}, {1, 1, 2, 2});
}

TEST_CASE("AffineGrid, GridSample and Col2Im take their sizes stored or fed") {
  const Tensor grid = tensor({1, 1, 2, 2}, {0, 0, 1, 0});
  check_onnx({"AffineGrid", {tensor({1, 2, 3}, {1, 0, 0.5, 0, 1, 0}), int64s({1, 1, 1, 2})}},
             {grid});
  check_onnx({"GridSample", {tensor({1, 1, 1, 2}, {2, 4}), grid}, {{"mode", "bilinear"}}, 16},
             {tensor({1, 1, 1, 2}, {3, 2})});
  check_onnx({"Col2Im", {tensor({1, 2, 2}, {1, 2, 10, 20}), int64s({1, 3}), int64s({1, 2})}},
             {tensor({1, 1, 1, 3}, {1, 12, 20})});
}

TEST_CASE("DeformConv moves and masks the taps of each group") {
  check_onnx(
      {"DeformConv",
       {wave({1, 2, 2, 3}), wave({2, 1, 1, 2}), wave({1, 8, 1, 2}), wave({2}), wave({1, 4, 1, 2})},
       {{"group", 2}, {"offset_group", 2}, {"strides", Ints{2, 1}}}},
      {tensor({1, 2, 1, 2}, {0.471218, 0.339527, 0.878239, 1.38759})});
}

TEST_CASE("RoiAlign and MaxRoiPool pool boxes that differ in size and leave the image") {
  const Tensor x = wave({1, 1, 4, 5});
  check_onnx({"RoiAlign",
              {x, tensor({2, 4}, {0.2, 0.4, 3.9, 2.7, -3, -1, 2, 6}), int64s({0, 0})},
              {{"mode", "max"}, {"output_width", 2}}},
             {tensor({2, 1, 1, 2}, {0.594643, 0.928142, 0, 0.841471})});
  check_onnx({"MaxRoiPool",
              {x, tensor({2, 5}, {0, 1, 1, 8, 5, 0, 8, 0, 14, 2})},
              {{"pooled_shape", Ints{1, 2}}, {"spatial_scale", 0.5}}},
             {tensor({2, 1, 1, 2}, {0.989358, 0.990607, -0.544021, 0})});
  // Pixel centres lie at halves only since opset 16.
  for (const auto& [opset, mean] : {std::pair{10, 3}, {16, 2}}) {
    check_onnx({"RoiAlign",
                {tensor({1, 1, 1, 2}, {2, 4}), tensor({1, 4}, {0, 0, 1, 1}), int64s({0})},
                {},
                opset},
               {Tensor::full(float32, {1, 1, 1, 1}, mean)});
  }
}

TEST_CASE("NonMaxSuppression by default keeps no box, and allows no overlap") {
  const Tensor boxes = tensor({1, 3, 4}, {0, 0, 4, 4, 3, 3, 7, 7, 8, 8, 9, 9});
  const Tensor scores = tensor({1, 1, 3}, {1, 3, 2});
  check_onnx({"NonMaxSuppression", {boxes, scores}}, {Tensor(int64, {0, 3})});
  check_onnx({"NonMaxSuppression", {boxes, scores, int64s({9})}},
             {tensor({2, 3}, {0, 0, 1, 0, 0, 2}, int64)});
}

}  // namespace pullback::testing
