#include "kernels/winograd/operands.hpp"

#include "kernels/gemm/tiles.hpp"

namespace pullback::kernels::winograd {
namespace {

/// x or y, as `extent` says, in as many tiles as cover the extent `covered`.
Tiling image_tiling(const ConvShape& shape, std::int64_t channels,
                    std::int64_t WindowAxis::* extent, std::int64_t WindowAxis::* covered) {
  const WindowAxis& down = shape.window[0];
  const WindowAxis& across = shape.window[1];
  const std::int64_t row = across.*extent * channels;
  return {tile_side,
          shape.batch,
          down.*extent * row,
          {down.*extent, row, divide_up(down.*covered, tile_side)},
          {across.*extent, channels, divide_up(across.*covered, tile_side)},
          channels};
}

}  // namespace

TileBlock Operands::right_block(Range columns, Range terms) const {
  if (pass == Pass::forward) return {columns, terms};
  if (pass != Pass::packed_forward) return {terms, columns};
  const std::int64_t panel = right.channels;
  return {{columns.begin / panel * 9 * left.channels + terms.begin, terms.size},
          {columns.begin % panel, columns.size}};
}

Operands operands_of(Pass pass, const ConvShape& shape) {
  const std::int64_t inputs = shape.input_channels;
  const auto covered = pass == Pass::input_gradient ? &WindowAxis::input : &WindowAxis::output;
  Tiling x = image_tiling(shape, inputs, &WindowAxis::input, covered);
  Tiling y = image_tiling(shape, shape.output_channels, &WindowAxis::output, covered);
  Tiling w{filter_side, shape.output_channels, 9 * inputs, {3, 3 * inputs}, {3, inputs}, inputs};
  if (pass == Pass::input_gradient) {
    y.side = patch_side;
    y.down.origin = shape.window[0].pad_before - 2;
    y.across.origin = shape.window[1].pad_before - 2;
    w.start = w.offset(0, 2, 2);
    w.down.stride *= -1;
    w.across.stride *= -1;
    return {pass, y, w, x};
  }
  x.side = patch_side;
  x.down.origin = -shape.window[0].pad_before;
  x.across.origin = -shape.window[1].pad_before;
  if (pass == Pass::packed_forward) {
    // A panel is [tap, input channel, output channel]. So its input channels count as images, and
    // those of the next panel are numbered as if the other taps were images too.
    const std::int64_t panel = tile_routines<float>().panel_width;
    w = {filter_side,
         9 * inputs * divide_up(shape.output_channels, panel),
         panel,
         {3, 3 * inputs * panel},
         {3, inputs * panel},
         panel};
  }
  return is_forward(pass) ? Operands{pass, x, w, y} : Operands{pass, y, x, w};
}

}  // namespace pullback::kernels::winograd
