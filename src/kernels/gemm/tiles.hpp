// The serial core of the matrix product: one cache-sized block, summed in register tiles. Kernels
// that do their own blocking and threading call it directly. It needs no memory of its own.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/tiling/partition.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// Where the elements along one axis lie: `stride` apart or, if there is a table, at its offsets.
struct Steps {
  constexpr Steps(std::int64_t stride = 1, const std::int64_t* table = nullptr)
      : stride(stride), table(table) {}

  std::int64_t operator[](std::int64_t index) const {
    return table != nullptr ? table[index] : index * stride;
  }
  bool adjacent() const { return table == nullptr && stride == 1; }

  /// Drops the first `count` elements, and returns how far that moves the origin.
  std::int64_t skip(std::int64_t count) {
    if (table == nullptr) return count * stride;
    table += count;
    return 0;
  }

  std::int64_t stride;
  const std::int64_t* table;
};

/// Element (r, c) is data[rows[r] + columns[c]].
template <class T>
struct MatrixView {
  T* data;
  Steps rows;
  Steps columns = 1;

  /// The part that starts at that element.
  MatrixView from(std::int64_t row, std::int64_t column) const {
    MatrixView part = *this;
    part.data += part.rows.skip(row) + part.columns.skip(column);
    return part;
  }
};

/// A matrix in panels of w = `TileRoutines::panel_width` columns. Element (k, n) is
/// data[n / w * panel_stride + k * row_stride + n % w]. The last panel must be readable to its full
/// width. A row-major matrix of whole panels serves as it lies: {data, its row stride, w}.
template <class T>
struct Panels {
  const T* data;
  std::int64_t row_stride;
  std::int64_t panel_stride;
};

/// Bounds for results. A NaN stays one.
template <class T>
struct Clamp {
  T low;
  T high;

  bool operator==(const Clamp&) const = default;
};

/// What the epilogue does, if a kernel can do all of it in registers.
template <class T>
std::optional<Clamp<T>> as_clamp(const Epilogue& epilogue) {
  const auto& bounds = epilogue.clamp();
  if (!bounds) return {};
  return Clamp<T>{static_cast<T>(bounds->low), static_cast<T>(bounds->high)};
}

/// c = clamp(a b + bias + addend), then the epilogue. Each element is summed in the order of the
/// depth, so its bits do not depend on how rows and columns are divided between calls.
///
/// A few rows of a at a time meet every panel of b, so b should fit in the L2 cache. Those rows
/// should fit in the L1 cache, which a transposed a with a long stride does not.
template <class T>
struct TileProduct {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  MatrixView<const T> a;
  Panels<T> b;
  /// Row r of c is `columns` adjacent elements from c[c_rows[r]] on.
  T* c;
  Steps c_rows;
  /// One value per column.
  const T* bias = nullptr;
  /// Laid out like c. To accumulate, pass c itself.
  const T* addend = nullptr;
  std::optional<Clamp<T>> clamp = {};
  const Epilogue* epilogue = nullptr;
  /// A block with the strides of b, which is fetched into the cache meanwhile. It is packed, or
  /// else has no gaps between its rows.
  const T* next_b = nullptr;
};

template <class T>
struct TileRoutines {
  /// The part of c that is summed in registers. Any other size works too.
  std::int64_t tile_rows, tile_columns;
  /// It divides the columns of a tile.
  std::int64_t panel_width;
  void (*multiply)(const TileProduct<T>& product);
  /// Copies b, which is [depth, columns], to `packed_size` elements, padding the last panel with
  /// zeros. It is quick if the columns or the rows of b are adjacent.
  void (*pack)(MatrixView<const T> b, std::int64_t depth, std::int64_t columns, T* target);
  /// Copies a, whose rows are adjacent, as strips of h = `tile_rows` rows: element (m, k) goes to
  /// target[m / h * strip_stride + k * h + m % h].
  void (*pack_strips)(MatrixView<const T> a, std::int64_t rows, std::int64_t depth, T* target,
                      std::int64_t strip_stride);

  std::int64_t packed_size(std::int64_t depth, std::int64_t columns) const {
    return round_up(columns, panel_width) * depth;
  }
  /// What `pack` wrote for that depth, from a row and from a column that starts a panel.
  Panels<T> packed(const T* data, std::int64_t depth, std::int64_t row = 0,
                   std::int64_t column = 0) const {
    return {data + column * depth + row * panel_width, panel_width, depth * panel_width};
  }
};

/// The routines for float or double on the SIMD target in use. Ask when planning.
template <class T>
const TileRoutines<T>& tile_routines();

}  // namespace pullback::kernels
