// The three passes of a convolution in one form: two tiled inputs and a tiled result.
#pragma once

#include <cstdint>

#include "kernels/winograd/tiling.hpp"
#include "kernels/winograd/winograd.hpp"

namespace pullback::kernels::winograd {

/// The extents of the matrix product in each plane.
///
///     pass              rows              columns           depth
///     forward           tiles of y        output channels   input channels
///     input gradient    tiles of dx       input channels    output channels
///     weight gradient   output channels   input channels    tiles of dy
struct ProductShape {
  std::int64_t rows, columns, depth;
};

///     pass              left            right                      result
///     forward           patches of x    w                          tiles of y
///     input gradient    patches of dy   w, turned by 180 degrees   tiles of dx
///     weight gradient   tiles of dy     patches of x               dw
struct Operands {
  Pass pass;
  Tiling left, right, result;

  /// The part of the right operand with these columns and terms of the product. Of packed filters,
  /// the columns lie in one panel.
  TileBlock right_block(Range columns, Range terms) const;

  ProductShape shape() const {
    return {result.tiles(), result.channels,
            pass == Pass::weight_gradient ? left.tiles() : left.channels};
  }
};

Operands operands_of(Pass pass, const ConvShape& shape);

}  // namespace pullback::kernels::winograd
