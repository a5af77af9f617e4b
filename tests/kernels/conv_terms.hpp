// A convolution and its gradients, from one loop over the terms x w dy.
#pragma once

#include "kernels/conv/conv.hpp"
#include "kernels/window_taps.hpp"

namespace pullback::testing::trial {

struct ConvValues {
  /// Random operands.
  explicit ConvValues(const kernels::ConvShape& shape) : shape(shape) {
    std::mt19937 random(2);
    x = noise(shape.batch * inputs * shape.input_channels, random);
    w = noise(shape.output_channels * taps * channels, random);
    dy = noise(shape.batch * outputs * shape.output_channels, random);
    bias = noise(shape.output_channels, random);
    sum_terms();
  }

  /// Sets y, without the bias, dx and dw.
  void sum_terms() {
    y.assign(dy.size(), 0);
    dx.assign(x.size(), 0);
    dw.assign(w.size(), 0);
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
  }

  /// y after the bias and `double_and_increment`.
  Values finished_y() const {
    Values finished = y;
    for (std::size_t i = 0; i < y.size(); ++i) finished[i] = 2 * (y[i] + bias[i % bias.size()]) + 1;
    return finished;
  }

  kernels::ConvShape shape;
  std::int64_t inputs = volume(shape.window, &kernels::WindowAxis::input);
  std::int64_t outputs = volume(shape.window, &kernels::WindowAxis::output);
  std::int64_t taps = volume(shape.window, &kernels::WindowAxis::kernel);
  std::int64_t channels = shape.input_channels / shape.groups;
  std::int64_t filters = shape.output_channels / shape.groups;
  Values x, w, dy, bias, y, dx, dw;
};

}  // namespace pullback::testing::trial
