// The tensors of a convolution as the matrices of a product, one for each group.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/conv/conv.hpp"
#include "kernels/conv/padded_image.hpp"
#include "kernels/conv/phases.hpp"
#include "kernels/gemm/gemm.hpp"

namespace pullback::kernels {

/// The source of a gather, with the padding that it reads.
PaddedImage padded_source(DType dtype, std::int64_t batch, const std::vector<GatherAxis>& gather,
                          std::int64_t channels);
PaddedImage padded_conv_input(DType dtype, const ConvShape& shape);

/// The elements of w that one output channel has.
std::int64_t filter_size(const ConvShape& shape);

/// x as [group][position, (tap, c)].
MatrixLayout input_windows(const ConvShape& shape, const PaddedImage& x);

/// y as [group][position, o].
MatrixLayout output_matrices(const ConvShape& shape);

/// w as [group][o, (tap, c)].
MatrixLayout weight_matrices(const ConvShape& shape);

}  // namespace pullback::kernels
