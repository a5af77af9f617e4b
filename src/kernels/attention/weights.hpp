// The softmax of attention, for a block of queries. Scores are stored as [keys, queries], so that
// each SIMD lane follows one query and no sum crosses lanes.
#pragma once

#include <cstdint>

#include "kernels/attention/attention.hpp"

namespace pullback::kernels {

/// A block's part of a mask; absent if the data is null.
template <class T>
struct MaskBlock {
  const T* data = nullptr;
  std::int64_t key_stride = 0;
  /// Whether it is packed in the panels of a matrix product. If not, all queries share each value.
  bool per_query = false;
};

template <class T>
struct ScoreBlock {
  /// Rows are padded to whole vectors, and lie `stride` apart.
  T* scores;
  std::int64_t stride, keys, queries;
  T scale, fill;
  MaskBlock<T> bias, visible;
  /// Query i sees no key after last_key + i.
  std::int64_t last_key;
  Clearing clearing;
  /// For each query, padded like a row: 1 if its weights were cleared, else 0.
  T* cleared;
  /// Unless null, the weights are not divided by their sum. This gets what to multiply them by.
  T* shares = nullptr;
};

template <class T>
struct WeightRoutines {
  std::int64_t lanes;
  /// Replaces the products of keys and queries by their weights.
  void (*weigh)(const ScoreBlock<T>& block);
  /// target = source times the factors, which are packed as a mask is.
  void (*apply_factors)(const ScoreBlock<T>& block, const T* source, const T* factors, T* target);
  /// Turns uniform numbers into the factors of a dropout.
  void (*make_factors)(const float* draws, std::int64_t count, float rate, T gain, T* factors);
  /// Multiplies a row by a number.
  void (*scale)(T* row, std::int64_t count, T factor);
  /// Replaces the gradient of those weights, laid out like them, by that of the products.
  void (*pull_back)(const ScoreBlock<T>& block, T* gradient);
};

/// The routines for float or double on the SIMD target in use.
template <class T>
const WeightRoutines<T>& weight_routines();

}  // namespace pullback::kernels
