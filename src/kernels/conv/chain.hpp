// A thin convolution, a depthwise one and perhaps a pointwise one, a few rows at a time, so that
// the large images between them never leave the cache.
#pragma once

#include <vector>

#include "kernels/conv/conv.hpp"
#include "kernels/gemm/tiles.hpp"

namespace pullback::kernels {

struct ConvChain {
  /// Two or three, each of which `may_follow` those before it.
  std::vector<ConvShape> convs;
  /// What lies between each and the next.
  std::vector<Clamp<float>> clamps;

  bool operator==(const ConvChain&) const = default;
};

/// Whether that convolution can join these, and the chain would save more than it repeats.
bool may_follow(const std::vector<ConvShape>& convs, const ConvShape& next);

/// (x, then w and bias of each convolution) -> y, then the epilogue, in float32. The weights are
/// those of `packed_conv_kernel`, and each bias may be null.
ScratchKernel conv_chain_kernel(const ConvChain& chain, Epilogue epilogue, int threads);

}  // namespace pullback::kernels
