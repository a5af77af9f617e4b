// Reductions over axes. Each takes its options, or its axes alone. The second form is a template so
// that the first wins where braces suit both.
#pragma once

#include "pullback/graph.hpp"
#include "pullback/ops/axes.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `sum` and the functions like it.
struct ReduceOptions {
  Axes axes = {};
  /// Keeps the reduced axes, with extent 1.
  StrictBool keepdims = false;
};

/// Integers keep their dtype and wrap.
Var sum(Var x, const ReduceOptions& options = {});
template <class = void>
Var sum(Var x, const Axes& axes) {
  return sum(x, ReduceOptions{.axes = axes});
}
/// The arithmetic mean.
Var mean(Var x, const ReduceOptions& options = {});
template <class = void>
Var mean(Var x, const Axes& axes) {
  return mean(x, ReduceOptions{.axes = axes});
}
/// Equal maxima share the gradient evenly. The maximum of nothing is the dtype's lowest value.
Var max(Var x, const ReduceOptions& options = {});
template <class = void>
Var max(Var x, const Axes& axes) {
  return max(x, ReduceOptions{.axes = axes});
}
/// The same for minima. The minimum of nothing is the dtype's highest value.
Var min(Var x, const ReduceOptions& options = {});
template <class = void>
Var min(Var x, const Axes& axes) {
  return min(x, ReduceOptions{.axes = axes});
}
/// Its derivatives of every order are right where elements are 0.
Var prod(Var x, const ReduceOptions& options = {});
template <class = void>
Var prod(Var x, const Axes& axes) {
  return prod(x, ReduceOptions{.axes = axes});
}
/// log(sum(exp(x))), without overflow. A group of nothing but -inf gives -inf and a zero gradient.
Var logsumexp(Var x, const ReduceOptions& options = {});
template <class = void>
Var logsumexp(Var x, const Axes& axes) {
  return logsumexp(x, ReduceOptions{.axes = axes});
}

/// Whether some or all elements are not 0, and as int64 how many.
Var any(Var x, const ReduceOptions& options = {});
template <class = void>
Var any(Var x, const Axes& axes) {
  return any(x, ReduceOptions{.axes = axes});
}
Var all(Var x, const ReduceOptions& options = {});
template <class = void>
Var all(Var x, const Axes& axes) {
  return all(x, ReduceOptions{.axes = axes});
}
Var count_nonzero(Var x, const ReduceOptions& options = {});
template <class = void>
Var count_nonzero(Var x, const Axes& axes) {
  return count_nonzero(x, ReduceOptions{.axes = axes});
}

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
template <class = void>
Var variance(Var x, const Axes& axes) {
  return variance(x, VarianceOptions{.axes = axes});
}
/// The square root of the variance. Its gradient is 0 where the variance is.
Var stddev(Var x, const VarianceOptions& options = {});
template <class = void>
Var stddev(Var x, const Axes& axes) {
  return stddev(x, VarianceOptions{.axes = axes});
}
/// The mean and the variance.
MomentsResult moments(Var x, const VarianceOptions& options = {});
template <class = void>
MomentsResult moments(Var x, const Axes& axes) {
  return moments(x, VarianceOptions{.axes = axes});
}
/// The same from the sums of x - shift and of its square over `count` elements, which can be
/// gathered batch by batch. A shift near the mean keeps the variance from cancelling.
MomentsResult normalize_moments(const Operand& count, Var sum, Var sum_of_squares, Var shift = {});

/// Options of `norm`.
struct NormOptions {
  /// Above 0. Infinity gives the largest magnitude.
  double p = 2;
  Axes axes = {};
  StrictBool keepdims = false;
};

/// sum(|x|^p)^(1/p), without overflow in the powers. The gradient at 0 is 0.
Var norm(Var x, const NormOptions& options = {});
Var norm(Var x, Integral auto axis) { return norm(x, NormOptions{.axes = axis}); }
/// Braced numbers could be p or axes, so name them.
template <Integral Number>
void norm(Var x, std::initializer_list<Number> numbers) = delete;

/// Options of `normalize`.
struct NormalizeOptions {
  double p = 2;
  std::int64_t axis = -1;
  double epsilon = 1e-12;
};

/// x / maximum(norm(x), epsilon) along the axis.
Var normalize(Var x, const NormalizeOptions& options = {});
Var normalize(Var x, Integral auto axis) {
  return normalize(x, NormalizeOptions{.axis = Axis(axis).index});
}
/// Braced numbers could be p or axes, so name them.
template <Integral Number>
void normalize(Var x, std::initializer_list<Number> numbers) = delete;
/// x, scaled down where its Euclidean norm over the axes exceeds `max_norm`.
Var clip_by_norm(Var x, double max_norm, const Axes& axes = {});
/// The same for that norm divided by the number of its elements.
Var clip_by_average_norm(Var x, double max_norm, const Axes& axes = {});

/// Distances between operands that broadcast. The Hamming distance is a count, as int64.
Var euclidean_distance(Var a, Var b, const ReduceOptions& options = {});
template <class = void>
Var euclidean_distance(Var a, Var b, const Axes& axes) {
  return euclidean_distance(a, b, ReduceOptions{.axes = axes});
}
Var manhattan_distance(Var a, Var b, const ReduceOptions& options = {});
template <class = void>
Var manhattan_distance(Var a, Var b, const Axes& axes) {
  return manhattan_distance(a, b, ReduceOptions{.axes = axes});
}
Var hamming_distance(Var a, Var b, const ReduceOptions& options = {});
template <class = void>
Var hamming_distance(Var a, Var b, const Axes& axes) {
  return hamming_distance(a, b, ReduceOptions{.axes = axes});
}

/// Options of `cosine_similarity`.
struct CosineSimilarityOptions {
  std::int64_t axis = -1;
  /// The least norm by which an operand is divided.
  double epsilon = 1e-8;
};

/// The cosine of the angle between a and b along the axis.
Var cosine_similarity(Var a, Var b, const CosineSimilarityOptions& options = {});
Var cosine_similarity(Var a, Var b, Integral auto axis) {
  return cosine_similarity(a, b, CosineSimilarityOptions{.axis = Axis(axis).index});
}
/// A second axis would be taken for epsilon.
template <Integral Number, std::size_t count>
  requires(count > 1)
void cosine_similarity(Var a, Var b, const Number (&axes)[count]) = delete;

/// Options of `argmax` and `argmin`.
struct ArgExtremeOptions {
  /// Without an axis, the index counts through the flattened tensor.
  std::optional<std::int64_t> axis = {};
  StrictBool keepdims = false;
  /// Picks the last of equal extremes rather than the first.
  bool last = false;
};

/// The index of the maximum or minimum, as int64. NaN beats every number.
Var argmax(Var x, const ArgExtremeOptions& options = {});
Var argmax(Var x, Integral auto axis) {
  return argmax(x, ArgExtremeOptions{.axis = Axis(axis).index});
}
Var argmin(Var x, const ArgExtremeOptions& options = {});
Var argmin(Var x, Integral auto axis) {
  return argmin(x, ArgExtremeOptions{.axis = Axis(axis).index});
}

/// Options of `cumsum`, `cumprod` and `linear_recurrence`.
struct CumulativeOptions {
  std::int64_t axis = 0;
  /// Leaves each element out of its own result, so the first result is the starting value.
  StrictBool exclusive = false;
  /// Starts from the end of the axis.
  bool reverse = false;
};

/// Running sums and products. Floats are carried in float64.
Var cumsum(Var x, const CumulativeOptions& options = {});
Var cumsum(Var x, Integral auto axis) {
  return cumsum(x, CumulativeOptions{.axis = Axis(axis).index});
}
Var cumprod(Var x, const CumulativeOptions& options = {});
Var cumprod(Var x, Integral auto axis) {
  return cumprod(x, CumulativeOptions{.axis = Axis(axis).index});
}
/// y[i] = a[i] * y[i-1] + b[i], starting from 0: a moving average or a discounted return. The
/// operands broadcast.
Var linear_recurrence(Var a, Var b, const CumulativeOptions& options = {});
Var linear_recurrence(Var a, Var b, Integral auto axis) {
  return linear_recurrence(a, b, CumulativeOptions{.axis = Axis(axis).index});
}

}  // namespace pullback
#pragma GCC visibility pop
