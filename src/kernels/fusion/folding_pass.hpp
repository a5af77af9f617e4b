// A pass whose values are reduced a chunk at a time, so that they are never in memory as a whole.
#pragma once

#include "kernels/fusion/elementwise_pass.hpp"
#include "kernels/reduce/reduce.hpp"

namespace pullback::kernels {

/// The reduction of a value whose elements have the pass's numbers.
struct Fold {
  Reduction reduction;
  AroundAxis shape;
  /// Whether the sum is divided by its count. It is then finite wherever its dtype can hold it.
  bool is_mean = false;
  /// The output. The pass stores the value there as if it had room.
  std::size_t position = 0;
};

/// The most outputs of a pass with folds.
inline constexpr std::size_t most_folding_outputs = 128;

/// Whether one pass can do these folds of equally many elements, such as a matrix's sums over its
/// rows, over its columns and over both.
bool can_fold_together(std::span<const Fold> folds);

/// Runs the pass and such folds, all of float32 or all of float64. The order in which they combine
/// elements is pairwise above short chains, and follows from their shapes alone. No output may be
/// the memory of an input.
ScratchKernel folding_kernel(ElementwisePass pass, const std::vector<Fold>& folds, DType dtype,
                             std::size_t outputs, int threads);

}  // namespace pullback::kernels
