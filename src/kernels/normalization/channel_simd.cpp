#include <cstdint>

#include "kernels/tiling/block_loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalization/channel_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

// Each map builds on the one before it.
enum class Map { scale, affine, centered_affine, corrected_gradient };

template <class T>
struct Coefficients {
  T center, scale, bias, gain;
};

// Loads the coefficients that the map uses, of the columns from `column` on.
template <Map map, class D, class T>
HWY_INLINE Coefficients<hn::Vec<D>> load_coefficients(D d, const BlockOperands<T>& in,
                                                      std::int64_t column) {
  return {map >= Map::centered_affine ? hn::LoadU(d, in.center + column) : hn::Zero(d),
          hn::LoadU(d, in.scale + column),
          map >= Map::affine ? hn::LoadU(d, in.bias + column) : hn::Zero(d),
          map >= Map::corrected_gradient ? hn::LoadU(d, in.gain + column) : hn::Zero(d)};
}

template <Map map, class D, class T>
HWY_INLINE void map_vector(D d, const BlockOperands<T>& in, std::int64_t at,
                           const Coefficients<hn::Vec<D>>& of) {
  prefetch_ahead(in.x, at);
  if constexpr (map >= Map::corrected_gradient) prefetch_ahead(in.dy, at);
  auto v = hn::LoadU(d, in.x + at);
  if constexpr (map >= Map::centered_affine) v = v - of.center;
  v = map >= Map::affine ? hn::MulAdd(v, of.scale, of.bias) : v * of.scale;
  if constexpr (map >= Map::corrected_gradient) v = of.gain * (hn::LoadU(d, in.dy + at) + v);
  store(v, d, in.y + at, in.streams);
}

template <Map map, class T>
HWY_NOINLINE void map_rows(const Block& shared_block, const BlockOperands<T>& operands) {
  // Vector stores may alias anything but these copies.
  const Block block = shared_block;
  const BlockOperands<T> in = operands;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    const std::int64_t start = block.offset + row * block.row_stride;
    if (block.column_stride == 1) {
      for_each_vector<T>(block.columns, [&](auto d, std::int64_t i) HWY_ATTR {
        map_vector<map>(d, in, start + i, load_coefficients<map>(d, in, block.first_column + i));
      });
      continue;
    }
    for (std::int64_t column = 0; column < block.columns; ++column) {
      const auto lane = load_coefficients<map>(OneLane<T>(), in, block.first_column + column);
      const Coefficients<T> of{hn::GetLane(lane.center), hn::GetLane(lane.scale),
                               hn::GetLane(lane.bias), hn::GetLane(lane.gain)};
      for_each_vector<T>(block.run, [&](auto d, std::int64_t i) HWY_ATTR {
        map_vector<map>(d, in, start + column * block.column_stride + i,
                        {hn::Set(d, of.center), hn::Set(d, of.scale), hn::Set(d, of.bias),
                         hn::Set(d, of.gain)});
      });
    }
  }
  if (in.streams) hwy::FlushStream();
}

template <Map map, class T>
void map_block(const Block& block, const BlockOperands<T>& in) {
  if (!WidenedBlock::suits(block, lanes_of<AllLanes<T>>)) {
    map_rows<map>(block, in);
    return;
  }
  const WidenedBlock widened(block, lanes_of<AllLanes<T>>);
  Coefficients<T[WidenedBlock::most_columns]> storage;
  map_rows<map, T>(widened.wide, {.x = in.x,
                                  .dy = in.dy,
                                  .y = in.y,
                                  .center = widened.repeat(in.center, storage.center),
                                  .scale = widened.repeat(in.scale, storage.scale),
                                  .bias = widened.repeat(in.bias, storage.bias),
                                  .gain = widened.repeat(in.gain, storage.gain)});
  map_rows<map>(widened.rest, in);
}

template <class T>
constexpr BlockMaps<T> maps{
    .scale = map_block<Map::scale, T>,
    .affine = map_block<Map::affine, T>,
    .centered_affine = map_block<Map::centered_affine, T>,
    .corrected_gradient = map_block<Map::corrected_gradient, T>,
};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(block_maps, BlockMaps, maps)
