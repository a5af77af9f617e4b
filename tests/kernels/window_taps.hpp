// Sliding windows, spelled out tap by tap from their definition.
#pragma once

#include <fmt/format.h>

#include <random>
#include <string>
#include <vector>

#include "kernels/kernel_trial.hpp"
#include "kernels/tiling/window.hpp"

namespace pullback::testing::trial {

/// Flat indices within one image. `input` means something only if the tap is `inside`.
struct Tap {
  std::int64_t output = 0;
  std::int64_t kernel = 0;
  std::int64_t input = 0;
  bool inside = true;
  bool overhangs = false;
};

/// The taps of each window come in row-major order.
inline std::vector<Tap> all_taps(const kernels::Window& window) {
  std::vector<Tap> taps(1);
  for (const kernels::WindowAxis& axis : window) {
    std::vector<Tap> longer;
    for (const Tap& tap : taps) {
      for (std::int64_t o = 0; o < axis.output; ++o) {
        for (std::int64_t t = 0; t < axis.kernel; ++t) {
          const std::int64_t i = o * axis.stride + t * axis.dilation - axis.pad_before;
          longer.push_back({tap.output * axis.output + o, tap.kernel * axis.kernel + t,
                            tap.input * axis.input + i, tap.inside && i >= 0 && i < axis.input,
                            tap.overhangs || i >= axis.input + axis.pad_after});
        }
      }
    }
    taps = std::move(longer);
  }
  return taps;
}

inline std::int64_t volume(const kernels::Window& window,
                           std::int64_t kernels::WindowAxis::* extent) {
  std::int64_t product = 1;
  for (const kernels::WindowAxis& axis : window) product *= axis.*extent;
  return product;
}

/// Up to three small axes, with any mix of stride, dilation, uneven padding and ceil mode.
inline kernels::Window random_window(std::mt19937& random) {
  kernels::Window window(between(1, 3, random));
  for (kernels::WindowAxis& axis : window) {
    axis = {.input = between(1, 14 / std::ssize(window), random),
            .kernel = between(1, 3, random),
            .stride = between(1, 3, random),
            .dilation = between(1, 2, random),
            .pad_before = between(0, 2, random),
            .pad_after = between(0, 2, random)};
    const std::int64_t room =
        axis.input + axis.pad_before + axis.pad_after - (axis.kernel - 1) * axis.dilation - 1;
    const std::int64_t ceil = between(0, 1, random) * (axis.stride - 1);
    axis.output = std::max<std::int64_t>(0, room + ceil) / axis.stride + 1;
  }
  return window;
}

inline std::string describe(const kernels::Window& window) {
  std::string text;
  for (const kernels::WindowAxis& axis : window) {
    text += fmt::format("{{{}, {}, {}, {}, {}, {}, {}}} ", axis.input, axis.output, axis.kernel,
                        axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
  }
  return text;
}

}  // namespace pullback::testing::trial
