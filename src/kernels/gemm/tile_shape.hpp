// The register tile of each SIMD target. Like the loops, this header is compiled once per target.
#if defined(PULLBACK_TILE_SHAPE) == defined(HWY_TARGET_TOGGLE)
#ifdef PULLBACK_TILE_SHAPE
#undef PULLBACK_TILE_SHAPE
#else
#define PULLBACK_TILE_SHAPE
#endif

#include <hwy/highway.h>

#include "kernels/gemm/tiles.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {

// The tile's sums, one row of its panels and one element of a must fit in the vector registers: 32
// on AVX-512 and 64-bit Arm, else 16. Each row also takes a general register, of which x86 has 15.
// Each height is compiled, so the portable targets make do with fewer.
inline constexpr int tile_rows = HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128 ? 2 : 6;
inline constexpr int panel_vectors = HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int tile_panels = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 ? 2 : 1;
/// The height for products of a single panel, which leave registers over.
inline constexpr int narrow_tile_rows = tile_panels > 1 ? 8 : tile_rows;

template <class T>
inline constexpr std::int64_t panel_width = panel_vectors * lanes_of<AllLanes<T>>;

/// `TileRoutines::pack` and `pack_strips`, which packing_simd.cpp defines.
template <class T>
void pack_panels(MatrixView<const T> b, std::int64_t depth, std::int64_t columns, T* target);
template <class T>
void pack_strips(MatrixView<const T> a, std::int64_t rows, std::int64_t depth, T* target,
                 std::int64_t strip_stride);

/// Keeps a NaN. The minimum and maximum of x86 do so by returning their second operand.
template <class V>
HWY_INLINE V clamped(V value, V low, V high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Min(high, hn::Max(low, value));
#else
  return first_minimum(first_maximum(value, low), high);
#endif
}

}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
