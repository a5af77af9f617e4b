// Winograd's F(4x4, 3x3) for float32 convolution: 36 multiplications for a tile of 16 outputs, in
// place of 144. The kernels take and give what those of kernels/conv/conv.hpp do.
#pragma once

#include <cstdint>

#include "kernels/conv/conv.hpp"
#include "kernels/tiling/axis.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels::winograd {

enum class Pass : std::uint8_t {
  forward,
  input_gradient,
  weight_gradient,
  /// Forward, with the filters that `packed_conv_kernel` takes.
  packed_forward,
};

constexpr bool is_forward(Pass pass) {
  return pass == Pass::forward || pass == Pass::packed_forward;
}

/// Whether the convolution is 3x3 with one group, no stride, no dilation and no empty axis.
bool applies(const ConvShape& shape);

/// Whether it applies, and is estimated to be clearly faster than the direct method.
bool pays(Pass pass, const ConvShape& shape);

/// The kernel of a pass that applies, for up to that many threads. Only a forward pass has a
/// bias. A result that comes out as NaN or infinite is summed again, term by term.
ScratchKernel kernel(Pass pass, const ConvShape& shape, int threads, Epilogue epilogue = {});

}  // namespace pullback::kernels::winograd
