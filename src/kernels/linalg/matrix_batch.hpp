// Running a LAPACK routine over a batch: workspaces, changes of storage order, and failures.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "core/memory.hpp"
#include "kernels/linalg/factorization.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

/// An array in the workspace of one matrix.
template <class T>
struct WorkArray {
  std::size_t offset;
};

/// One matrix of a batch, during a run.
class MatrixTask {
 public:
  MatrixTask(const Buffers& buffers, std::byte* workspace, std::int64_t index)
      : buffers_(&buffers), workspace_(workspace), index_(index) {}

  /// Its part of an input or output that has `size` elements for each matrix.
  template <class T>
  const T* input(std::size_t which, std::int64_t size) const {
    return buffers_->input<T>(which) + index_ * size;
  }
  template <class T>
  T* output(std::size_t which, std::int64_t size) const {
    return buffers_->output<T>(which) + index_ * size;
  }
  template <class T>
  T* operator[](WorkArray<T> array) const {
    return reinterpret_cast<T*>(workspace_ + array.offset);
  }

 private:
  const Buffers* buffers_;
  std::byte* workspace_;
  std::int64_t index_;
};

/// Lays out the workspace for one matrix, then makes the kernel for all of them.
class BatchPlan {
 public:
  explicit BatchPlan(MatrixBatch shape);

  /// Every array is aligned alike, since the alignment may decide the order of a BLAS sum.
  template <class T>
  WorkArray<T> reserve(std::int64_t count) {
    const WorkArray<T> array{bytes_};
    bytes_ += round_up(count * std::int64_t{sizeof(T)}, memory_alignment);
    return array;
  }

  /// `body` returns whether it succeeded. If not, the Error names the first such matrix, followed
  /// by `failure`.
  ScratchKernel kernel(std::function<bool(const MatrixTask&)> body,
                       std::string_view failure = {}) const;
  /// The same for a `body` that returns a literal which says why it failed, or nothing.
  ScratchKernel kernel_with_reasons(std::function<std::string_view(const MatrixTask&)> body) const;

 private:
  MatrixBatch shape_;
  std::size_t bytes_ = 0;
};

/// LAPACK's iterations need not end, and may print, unless this holds.
template <class T>
bool all_finite(const T* values, std::int64_t count) {
  return std::all_of(values, values + count, [](T value) { return std::isfinite(value); });
}

/// Writes the transpose of a row-major [rows, columns] matrix, which is also its column-major form.
template <class T>
void transpose_matrix(const T* from, std::int64_t rows, std::int64_t columns, T* to) {
  constexpr std::int64_t band = 16;  // rows that stay in the cache while their columns are written
  for (std::int64_t first = 0; first < rows; first += band) {
    const std::int64_t last = std::min(rows, first + band);
    for (std::int64_t j = 0; j < columns; ++j) {
      for (std::int64_t i = first; i < last; ++i) to[j * rows + i] = from[i * columns + j];
    }
  }
}

}  // namespace pullback::kernels
