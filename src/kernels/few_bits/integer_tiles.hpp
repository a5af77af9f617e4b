// The register tiles of products of bytes. A word of 32 bits holds a few steps of the depth, whose
// products one instruction adds up exactly: four bytes with VNNI, and else two of 16 bits.
#pragma once

#include <cstdint>

namespace pullback::kernels {

/// c[m, n] = the sum of a[m, k] b[k, n] + of_column[n] + of_row[m] * factors[n], modulo 2^32.
struct IntegerTile {
  std::int64_t rows, columns, words;
  /// Unsigned, `words` to a row.
  const std::int32_t* a;
  /// One panel, which is signed. It and the lists by column have the panel's full width.
  const std::int32_t* b;
  const std::int32_t* of_column;
  /// Null if all factors are 0.
  const std::int32_t* of_row;
  const std::int32_t* factors;
  std::int32_t* c;
  std::int64_t c_stride;
};

struct IntegerRoutines {
  std::int64_t tile_rows, panel_width, steps_per_word;
  void (*multiply)(const IntegerTile& tile);
  /// Writes `count` bytes, each after an exclusive or with `flip`, as the steps of a row of a.
  void (*arrange)(const std::uint8_t* bytes, std::int64_t count, std::uint8_t flip, void* steps);
  /// Of the steps in so many words.
  std::int32_t (*sum)(const std::int32_t* row, std::int64_t words);
};

/// On the SIMD target in use.
const IntegerRoutines& integer_routines();

}  // namespace pullback::kernels
