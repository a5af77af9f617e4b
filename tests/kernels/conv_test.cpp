#include "kernels/conv/conv.hpp"

#include "kernels/kernel_trial.hpp"
#include "kernels/window_taps.hpp"

namespace pullback::testing::trial {
namespace {

using kernels::ConvShape;
using kernels::WindowAxis;

/// All three passes against one loop over the terms x w dy.
void check_conv(const ConvShape& shape) {
  CAPTURE(shape.batch, shape.input_channels, shape.output_channels, shape.groups,
          describe(shape.window));
  const std::int64_t inputs = volume(shape.window, &WindowAxis::input);
  const std::int64_t outputs = volume(shape.window, &WindowAxis::output);
  const std::int64_t taps = volume(shape.window, &WindowAxis::kernel);
  const std::int64_t channels = shape.input_channels / shape.groups;
  const std::int64_t filters = shape.output_channels / shape.groups;
  std::mt19937 random(2);
  const Values x = noise(shape.batch * inputs * shape.input_channels, random);
  const Values w = noise(shape.output_channels * taps * channels, random);
  const Values dy = noise(shape.batch * outputs * shape.output_channels, random);
  const Values bias = noise(shape.output_channels, random);
  Values y(dy.size());
  Values dx(x.size());
  Values dw(w.size());
  for (const Tap& tap : all_taps(shape.window)) {
    for (std::int64_t n = 0; tap.inside && n < shape.batch; ++n) {
      for (std::int64_t o = 0; o < shape.output_channels; ++o) {
        const std::int64_t at_y = (n * outputs + tap.output) * shape.output_channels + o;
        const std::int64_t at_x =
            (n * inputs + tap.input) * shape.input_channels + o / filters * channels;
        const std::int64_t at_w = (o * taps + tap.kernel) * channels;
        for (std::int64_t c = 0; c < channels; ++c) {
          y[at_y] += x[at_x + c] * w[at_w + c];
          dx[at_x + c] += dy[at_y] * w[at_w + c];
          dw[at_w + c] += dy[at_y] * x[at_x + c];
        }
      }
    }
  }
  expect([&](DType dtype) { return conv_kernel(dtype, shape, {}, most_threads); }, {x, w, {}}, y,
         taps * channels);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = 2 * (y[i] + bias[i % bias.size()]) + 1;
  expect(
      [&](DType dtype) {
        return conv_kernel(dtype, shape, double_and_increment(dtype), most_threads);
      },
      {x, w, bias}, y, taps * channels + 1);
  expect([&](DType dtype) { return conv_input_gradient_kernel(dtype, shape, most_threads); },
         {dy, w}, dx, taps * filters);
  expect([&](DType dtype) { return conv_weight_gradient_kernel(dtype, shape, most_threads); },
         {dy, x}, dw, shape.batch * outputs);
}

constexpr WindowAxis same_3(std::int64_t extent) {
  return {.input = extent, .output = extent, .kernel = 3, .pad_before = 1, .pad_after = 1};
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
  CHECK(packed_conv_kernel(float32, pointwise, {}, most_threads).scratch_bytes == 0);
  check_conv(pointwise);
  const ConvShape depthwise{2, 8, 8, 8, {same_3(5), same_3(5)}};
  CHECK(packed_conv_kernel(float32, depthwise, {}, most_threads).scratch_bytes == 0);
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
