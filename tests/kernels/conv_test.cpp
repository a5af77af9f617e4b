#include "kernels/conv/conv.hpp"

#include "kernels/conv_terms.hpp"
#include "kernels/kernel_trial.hpp"
#include "kernels/window_taps.hpp"

namespace pullback::testing::trial {
namespace {

using kernels::ConvShape;
using kernels::WindowAxis;

void check_conv(const ConvShape& shape) {
  CAPTURE(shape.batch, shape.input_channels, shape.output_channels, shape.groups,
          describe(shape.window));
  const ConvValues v(shape);
  expect([&](DType dtype) { return conv_kernel(dtype, shape, {}, most_threads); }, {v.x, v.w, {}},
         v.y, v.taps * v.channels);
  expect(
      [&](DType dtype) {
        return conv_kernel(dtype, shape, double_and_increment(dtype), most_threads);
      },
      {v.x, v.w, v.bias}, v.finished_y(), v.taps * v.channels + 1);
  expect([&](DType dtype) { return conv_input_gradient_kernel(dtype, shape, most_threads); },
         {v.dy, v.w}, v.dx, v.taps * v.filters);
  expect([&](DType dtype) { return conv_weight_gradient_kernel(dtype, shape, most_threads); },
         {v.dy, v.x}, v.dw, shape.batch * v.outputs);
}

constexpr WindowAxis same_3(std::int64_t extent) {
  return {.input = extent, .output = extent, .kernel = 3, .pad_before = 1, .pad_after = 1};
}

TEST_CASE("conv and its gradients are right for many narrow groups") {
  std::mt19937 random(7);
  for (int i = 0; i < 60; ++i) {
    const std::int64_t inputs = between(1, i % 5 == 0 ? 17 : 8, random);
    const std::int64_t outputs = i % 2 == 0 ? inputs : between(1, 8, random);
    const std::int64_t groups = between(2, 4, random) + 16 / std::min(inputs, outputs);
    const std::int64_t width = between(3, 21, random);
    const kernels::Window padded = {same_3(3), same_3(width)};
    check_conv({1, groups * inputs, groups * outputs, groups,
                i % 3 == 0 ? random_window(random) : padded});
  }
}

TEST_CASE("conv and its gradients are right for any stride, dilation, padding and groups") {
  std::mt19937 random(3);
  for (int i = 0; i < 80; ++i) {
    const std::int64_t groups = between(1, 3, random);
    check_conv({between(1, 2, random), groups * between(1, i % 4 == 0 ? 20 : 5, random),
                groups * between(1, i % 4 == 1 ? 20 : 5, random), groups, random_window(random)});
  }
}

TEST_CASE("depthwise conv and its gradients are right for any geometry") {
  std::mt19937 random(4);
  for (int i = 0; i < 30; ++i) {
    const std::int64_t channels = between(2, 40, random);
    check_conv({between(1, 2, random), channels, channels, channels, random_window(random)});
  }
  check_conv({1, 530, 530, 530, {same_3(4)}});
  check_conv({2, 35, 35, 35, {same_3(31), same_3(31)}});
}

TEST_CASE("conv and its gradients are right across cache blocks and tasks") {
  check_conv({3, 1, 33, 1, {same_3(28), same_3(28)}});
  check_conv({2, 48, 40, 1, {same_3(5), same_3(6)}});
  check_conv({2, 3, 20, 1, {same_3(9), {16, 8, 3, 2, 1, 1, 1}}});
  check_conv({4, 32, 16, 2, {same_3(14), same_3(14)}});
}

TEST_CASE("conv with packed weights copies no image that is unpadded or depthwise") {
  const ConvShape pointwise{2, 17, 19, 1, {{5, 5, 1}, {4, 2, 1, 2}}};
  CHECK(packed_conv_kernel(float32, pointwise, false, {}, most_threads).scratch_bytes == 0);
  check_conv(pointwise);
  const ConvShape depthwise{2, 8, 8, 8, {same_3(5), same_3(5)}};
  CHECK(packed_conv_kernel(float32, depthwise, false, {}, most_threads).scratch_bytes == 0);
}

TEST_CASE("conv takes empty axes") {
  check_conv({0, 2, 3, 1, {same_3(4)}});
  check_conv({2, 0, 3, 1, {same_3(4)}});
  check_conv({2, 2, 0, 1, {same_3(4)}});
  check_conv({2, 2, 3, 1, {same_3(4), {.input = 2, .output = 0, .kernel = 3}}});
  check_conv({2, 2, 2, 2, {same_3(4), {.input = 0, .output = 2, .kernel = 1, .pad_before = 2}}});
  check_conv({2, 2, 3, 1, {}});
}

TEST_CASE("conv's weight gradient skips the taps that only read padding") {
  const WindowAxis axis{.input = 2,
                        .output = 1,
                        .kernel = 2,
                        .stride = 2,
                        .dilation = 2,
                        .pad_before = 1,
                        .pad_after = 1};
  expect(
      [&](DType dtype) {
        return conv_weight_gradient_kernel(dtype, ConvShape{2, 1, 2, 1, {axis}}, most_threads);
      },
      {{1, 1, 1, 1}, {7, 3, 3, 2}}, {0, 5, 0, 5}, 0);
}

}  // namespace
}  // namespace pullback::testing::trial
