// Reductions over axes.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// One axis, a list of them, or by default all. Negative axes count from the end.
struct Axes {
  Axes() = default;
  Axes(std::int64_t axis) : list(Ints{axis}) {}
  Axes(std::initializer_list<std::int64_t> axes) : list(axes) {}
  Axes(Ints axes) : list(std::move(axes)) {}
  std::optional<Ints> list;
};

/// A bool that no number converts to, lest `sum(x, {0, 1})` mean axis 0 with `keepdims`.
class StrictBool {
 public:
  constexpr StrictBool(std::same_as<bool> auto value) : value_(value) {}
  constexpr operator bool() const { return value_; }

 private:
  bool value_;
};

/// Options of `sum` and the functions like it.
struct ReduceOptions {
  Axes axes = {};
  /// Keeps the reduced axes, with extent 1.
  StrictBool keepdims = false;
};

/// Integers keep their dtype and wrap.
Var sum(Var x, const ReduceOptions& options = {});
/// The arithmetic mean.
Var mean(Var x, const ReduceOptions& options = {});
/// Equal maxima share the gradient evenly. The maximum of nothing is the dtype's lowest value.
Var max(Var x, const ReduceOptions& options = {});
/// The same for minima. The minimum of nothing is the dtype's highest value.
Var min(Var x, const ReduceOptions& options = {});
/// Its derivatives of every order are right where elements are 0.
Var prod(Var x, const ReduceOptions& options = {});
/// log(sum(exp(x))), without overflow. A group of nothing but -inf gives -inf and a zero gradient.
Var logsumexp(Var x, const ReduceOptions& options = {});

/// Whether some or all elements are not 0, and as int64 how many.
Var any(Var x, const ReduceOptions& options = {});
Var all(Var x, const ReduceOptions& options = {});
Var count_nonzero(Var x, const ReduceOptions& options = {});

/// Options of `variance`, `stddev` and `moments`.
struct VarianceOptions {
  Axes axes = {};
  StrictBool keepdims = false;
  /// The divisor is the count minus this: 0 as in NumPy, or 1 for the unbiased estimate.
  double correction = 0;
};

/// The results of `moments`.
struct MomentsResult {
  Var mean, variance;
};

/// Sums the squared deviations from the mean, so a large mean costs no accuracy.
Var variance(Var x, const VarianceOptions& options = {});
/// The square root of the variance. Its gradient is 0 where the variance is.
Var stddev(Var x, const VarianceOptions& options = {});
/// The mean and the variance.
MomentsResult moments(Var x, const VarianceOptions& options = {});

/// Options of `norm`.
struct NormOptions {
  /// Above 0. Infinity gives the largest magnitude.
  double p = 2;
  Axes axes = {};
  StrictBool keepdims = false;
};

/// sum(|x|^p)^(1/p), without overflow in the powers. The gradient at 0 is 0.
Var norm(Var x, const NormOptions& options = {});

/// Options of `normalize`.
struct NormalizeOptions {
  double p = 2;
  std::int64_t axis = -1;
  double epsilon = 1e-12;
};

/// x / maximum(norm(x), epsilon) along the axis.
Var normalize(Var x, const NormalizeOptions& options = {});
/// x, scaled down where its Euclidean norm over the axes exceeds `max_norm`.
Var clip_by_norm(Var x, double max_norm, const Axes& axes = {});

/// Distances between operands that broadcast. The Hamming distance is a count, as int64.
Var euclidean_distance(Var a, Var b, const ReduceOptions& options = {});
Var manhattan_distance(Var a, Var b, const ReduceOptions& options = {});
Var hamming_distance(Var a, Var b, const ReduceOptions& options = {});

/// Options of `cosine_similarity`.
struct CosineSimilarityOptions {
  std::int64_t axis = -1;
  /// The least norm by which an operand is divided.
  double epsilon = 1e-8;
};

/// The cosine of the angle between a and b along the axis.
Var cosine_similarity(Var a, Var b, const CosineSimilarityOptions& options = {});

/// Options of `argmax` and `argmin`.
struct ArgExtremeOptions {
  /// Without an axis, the index counts through the flattened tensor.
  std::optional<std::int64_t> axis = {};
  bool keepdims = false;
  /// Picks the last of equal extremes rather than the first.
  bool last = false;
};

/// The index of the maximum or minimum, as int64. NaN beats every number.
Var argmax(Var x, const ArgExtremeOptions& options = {});
Var argmin(Var x, const ArgExtremeOptions& options = {});

/// Options of `cumsum`, `cumprod` and `linear_recurrence`.
struct CumulativeOptions {
  std::int64_t axis = 0;
  /// Leaves each element out of its own result, so the first result is the starting value.
  bool exclusive = false;
  /// Starts from the end of the axis.
  bool reverse = false;
};

/// Running sums and products. Floats are carried in float64.
Var cumsum(Var x, const CumulativeOptions& options = {});
Var cumprod(Var x, const CumulativeOptions& options = {});
/// y[i] = a[i] * y[i-1] + b[i], starting from 0: a moving average or a discounted return. The
/// operands broadcast.
Var linear_recurrence(Var a, Var b, const CumulativeOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
