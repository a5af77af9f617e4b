// The unscaled transform of a block of complex signals, of any length.
#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "kernels/fft/loops.hpp"

namespace pullback::kernels {

/// exp(-2 pi i k / n) to the last bit or so, and exact on the axes.
std::complex<double> unit_root(std::int64_t k, std::int64_t n);

/// The memory in which a block is transformed.
template <class T>
struct FourierWork {
  /// The block, and as much again. A transform may exchange them.
  T* data;
  T* spare;
  /// For a single signal: `lane_scratch` elements for each thread that shares the work.
  T* lanes = nullptr;
  bool is_shared = false;
};

/// Stockham's passes over a wide block. The length has no prime factor above `largest_radix`.
template <class T>
class StockhamPasses {
 public:
  explicit StockhamPasses(std::int64_t length);
  void operator()(FourierWork<T>& work, bool inverse) const;

 private:
  const FourierLoops<T>* loops_ = &fourier_loops<T>();
  std::int64_t length_;
  std::vector<std::int64_t> radices_;
  std::vector<T> roots_;
};

/// One signal of such a length, taken as a matrix, whose columns and then rows fill the lanes.
template <class T>
class FourSteps {
 public:
  explicit FourSteps(std::int64_t length);
  std::int64_t lane_scratch() const;
  void operator()(FourierWork<T>& work, bool inverse) const;

 private:
  const FourierLoops<T>* loops_ = &fourier_loops<T>();
  std::int64_t rows_, columns_;
  StockhamPasses<T> down_, across_;
  /// A block for each block of columns.
  std::vector<T> twiddles_;
};

/// Either of those. Any other length becomes a convolution with a chirp, after Bluestein.
template <class T>
class ComplexTransform {
 public:
  ComplexTransform(std::int64_t length, bool inverse, bool is_wide);

  /// How many points a block must have room for.
  static std::int64_t capacity(std::int64_t length);
  std::int64_t lane_scratch() const { return single_ ? single_->lane_scratch() : 0; }
  void operator()(FourierWork<T>& work) const;

 private:
  void factored(FourierWork<T>& work, bool inverse) const;

  const BlockLoops<T>* loops_;
  std::int64_t length_, padded_;
  bool inverse_;
  std::optional<StockhamPasses<T>> wide_;
  std::optional<FourSteps<T>> single_;
  std::vector<T> chirp_, response_;
};

}  // namespace pullback::kernels
