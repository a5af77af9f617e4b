#include "pullback/ops/image.hpp"

#include <cmath>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace image_tests {

using namespace pullback;
using namespace pullback::testing;

Var row(Graph& graph, const Numbers& values, DType dtype = float32) {
  return graph.constant(tensor({1, 1, std::ssize(values)}, values, dtype));
}

// [[0, 1, 2], [3, 4, 5], [6, 7, 8]], which is 3 y + x at any point within it.
Var ramp(Graph& graph) { return reshape(range(graph, 9, {.dtype = float32}), {1, 1, 3, 3}); }

TEST_CASE("a scale gives the same extent in float32, in float64 and for a symbol") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, 1, 10, "w"});
  for (const double scale : {0.7, double{0.7F}}) {
    CHECK(resize(x, {.scales = {{scale}}}).shape() == Shape{1, 1, 7, "7*w/10"});
  }
  CHECK(resize(x, {.scales = {{2.0}}, .axes = Ints{-1}}).shape() == Shape{1, 1, 10, "2*w"});
  CHECK(resize(ramp(graph), {.size = Shape{6, 9}, .fit = ResizeFit::not_larger}).shape() ==
        Shape{1, 1, 6, 6});
}

TEST_CASE("resize follows its options") {
  Graph graph;
  const Var x = row(graph, {0, 4, 8, 20});
  const auto resized = [&](ResizeOptions options) {
    options.size = Shape{2};
    return run(resize(x, options));
  };
  check_close(resized({}), {1, 1, 2}, {0, 8});
  check_close(resized({.nearest_mode = NearestMode::round_prefer_ceil}), {1, 1, 2}, {4, 20});
  check_close(resized({.mode = Interpolation::linear}), {1, 1, 2}, {2, 14});
  check_close(resized({.mode = Interpolation::linear, .antialias = true}), {1, 1, 2}, {2.5, 13.5});
  check_close(resized({.mode = Interpolation::linear, .antialias = true, .exclude_outside = true}),
              {1, 1, 2}, {20.0 / 7, 88.0 / 7});
  check_close(resized({.mode = Interpolation::cubic, .cubic_coefficient = -1}), {1, 1, 2},
              {1.5, 14.5});
  check_close(resized({.coordinates = ResizeCoordinates::tf_crop_and_resize,
                       .roi = {{1, 2}},
                       .extrapolation_value = -1}),
              {1, 1, 2}, {20, -1});
}

TEST_CASE("a resize that is split among tasks covers every pixel") {
  Graph graph;
  const Var x = graph.parameter("x", Sampler().floats({2, 3, 71, 53}));
  const Var y = resize(x, {.scales = {{2.0, 3.0}}});
  CHECK(difference(run(y), run(repeat(repeat(x, 2, 2), 3, 3)), 0).empty());
  CHECK(difference(run(grad(sum(y * y), x)), run(12 * x), 1e-12).empty());
}

TEST_CASE("a NaN reaches only the resized pixels that depend on it") {
  Graph graph;
  const Var y = resize(row(graph, {1, 3, NAN}), {.size = Shape{5},
                                                 .mode = Interpolation::linear,
                                                 .coordinates = ResizeCoordinates::align_corners});
  check_close(run(y), {1, 1, 5}, {1, 2, 3, NAN, NAN});
}

TEST_CASE("resized integers saturate, and nearest copies them exactly") {
  Graph graph;
  const Var edge = row(graph, {0, 0, 255, 255}, uint8);
  CHECK(numbers(resize(edge, {.size = Shape{8}, .mode = Interpolation::cubic})) ==
        Numbers{0, 0, 0, 58, 197, 255, 255, 255});
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  const Var labels = graph.constant(Tensor::from<std::int64_t>({1, 1, 1}, {large}));
  CHECK(run(resize(labels, {.size = Shape{2}})).to_vector<std::int64_t>() == Ints{large, large});
}

TEST_CASE("a permute moves past resize and its gradient") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, 1, 2, 3});
  const Var y =
      resize(permute(x, {0, 3, 1, 2}), {.size = Shape{2, 1}, .mode = Interpolation::linear});
  const Var z = permute(y, {0, 2, 3, 1});
  const Var dx = grad(sum(z * z), x);
  const Feeds feeds = {{x, tensor({1, 1, 2, 3}, {1, 2, 3, 5, 6, 7})}};
  CHECK(numbers(dx, feeds) == Numbers{6, 8, 10, 6, 8, 10});
  graph.set_outputs({z, dx});
  const Graph simplified = simplify(graph);
  for (const Node& node : simplified.nodes()) CHECK_FALSE(node.is("permute"));
}

TEST_CASE("an affine grid that swaps x and y transposes an image") {
  Graph graph;
  const Var theta = graph.constant(tensor({1, 2, 3}, {0, 1, 0, 1, 0, 0}));
  for (const bool corners : {false, true}) {
    const Var grid = affine_grid(theta, {.size = {3, 3}, .align_corners = corners});
    check_close(run(grid_sample(ramp(graph), grid, {.align_corners = corners})), {1, 1, 3, 3},
                {0, 3, 6, 1, 4, 7, 2, 5, 8});
  }
}

TEST_CASE("points far outside an image read zeros or the border, whatever the pixels are") {
  Graph graph;
  const Var x = row(graph, {NAN, 2});
  const Var grid = graph.constant(tensor({1, 3, 1}, {-1e30, 5, 1e30}));
  CHECK(numbers(grid_sample(x, grid)) == Numbers{0, 0, 0});
  check_close(run(grid_sample(
                  x, grid, {.mode = Interpolation::nearest, .padding_mode = GridPadding::border})),
              {1, 1, 3}, {NAN, 2, 2});
}

TEST_CASE("crops take the box that they name") {
  Graph graph;
  const Var x = ramp(graph);
  CHECK(numbers(crop(x, {.offsets = {1, 0}, .size = {2, 1}})) == Numbers{3, 6});
  CHECK(numbers(center_crop(x, {.size = {1, 6}})) == Numbers{0, 3, 4, 5, 0, 0});
}

TEST_CASE("boxes are sampled within their image, which must exist") {
  Graph graph;
  const Var x = ramp(graph);
  const Var first = graph.constant(tensor({1}, {0}, int32));
  const Var unit_box = graph.constant(tensor({1, 4}, {0.25, 0, 0.25, 2}));
  check_close(run(crop_and_resize(x, unit_box, first, {.size = {1, 3}, .extrapolation_value = -1})),
              {1, 1, 1, 3}, {1.5, 3.5, -1});
  const Var box = graph.constant(tensor({1, 4}, {1, 1, 5, 3}));
  check_close(
      run(roi_align(x, box, first,
                    {.size = {1, 2}, .spatial_scale = 0.5, .sampling_ratio = 2, .aligned = true})),
      {1, 1, 1, 2}, {2, 3});
  CHECK_THROWS_AS(run(roi_align(x, box, first + 1, {.size = {1}})), Error);
}

TEST_CASE("combining patches counts how many windows cover each pixel") {
  Graph graph;
  const PatchOptions options{.kernel = {2}};
  const Var patches = extract_patches(row(graph, {1, 2, 3}), options);
  check_close(run(patches), {1, 2, 2}, {1, 2, 2, 3});
  CHECK(numbers(combine_patches(patches, {3}, options)) == Numbers{1, 4, 3});
}

TEST_CASE("suppression keeps the earlier of equal boxes, an overlap at the threshold, and no NaN") {
  Graph graph;
  const Var boxes =
      graph.constant(tensor({4, 4}, {0, 0, 2, 2, 2, 2, 0, 0, 0, 0, 1, 2, 5, 5, 6, 6}));
  const Var scores = graph.constant(tensor({4}, {1, 1, 2, NAN}));
  CHECK(numbers(non_max_suppression(boxes, scores)) == Numbers{2, 0});
  CHECK(numbers(non_max_suppression(boxes, scores, {.max_boxes = 1})) == Numbers{2});
  CHECK(numbers(non_max_suppression(boxes, scores, {.iou_threshold = 0.4})) == Numbers{2});
  CHECK(numbers(non_max_suppression(boxes, scores, {.score_threshold = 2})).empty());
}

TEST_CASE("colour conversions invert each other, with finite gradients at grey and black") {
  Graph graph;
  const Numbers pixels = {0, 0, 0, 0.5, 0.5, 0.5, 0.25, 0.5, 1};
  const Var x = graph.parameter("x", tensor({3, 3}, pixels));
  check_close(run(hsv_to_rgb(rgb_to_hsv(x))), {3, 3}, pixels);
  check_close(run(yuv_to_rgb(rgb_to_yuv(x))), {3, 3}, pixels);
  check_close(run(yiq_to_rgb(rgb_to_yiq(x))), {3, 3}, pixels);
  for (const double value : numbers(grad(sum(rgb_to_hsv(x)), x))) CHECK(std::isfinite(value));
  CHECK_THROWS_WITH(rgb_to_hsv(ramp(graph)), mentions("a colour has 3"));
}

TEST_CASE("colours are adjusted in either layout") {
  Graph graph;
  const Var red_and_black = graph.constant(tensor({1, 2, 3}, {1, 0, 0, 0, 0, 0}));
  const ColorOptions last{Layout::NHWC};
  check_close(run(adjust_hue(red_and_black, 1.0 / 3, last)), {1, 2, 3}, {0, 1, 0, 0, 0, 0});
  check_close(run(adjust_saturation(red_and_black, 0.5, last)), {1, 2, 3}, {1, 0.5, 0.5, 0, 0, 0});
  check_close(run(adjust_contrast(red_and_black, 2, last)), {1, 2, 3}, {1.5, 0, 0, -0.5, 0, 0});
  check_close(run(rgb_to_grayscale(red_and_black, last)), {1, 2, 1}, {0.299, 0});
}

}  // namespace image_tests
