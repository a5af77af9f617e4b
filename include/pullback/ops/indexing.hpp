// Ops that read, write, make or sort by positions. A negative index counts from the end, and one
// that is out of range is an error. Indices may have any integer dtype, and results are int64. A
// uint64 index from 2^63 on counts as 2^63 - 1.
#pragma once

#include "pullback/graph.hpp"
#include "pullback/ops/axes.hpp"
#include "pullback/ops/subscript.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// The slices of x at `indices`, whose axes take the place of `axis`: NumPy's take.
Var gather(Var x, Var indices, Axis axis = 0);
/// One element for each index: for axis 1, result[i][j] = x[i][indices[i][j]]. Both have one rank,
/// and their other axes broadcast.
Var take_along_axis(Var x, Var indices, Axis axis = -1);
/// The slices of x at the coordinates that the last axis of `indices` holds. The first `batch_dims`
/// axes of both are a shared batch.
Var gather_nd(Var x, Var indices, std::int64_t batch_dims = 0);
/// The row-major position in `shape` of the coordinates that the last axis of `indices` holds.
Var ravel_index(Var indices, const Shape& shape);

/// How an update meets the element at its place. Updates to one place apply in their own order, so
/// with `none` the last one stays. Equal maxima or minima share the gradient evenly.
enum class ScatterReduction : std::uint8_t { none, add, mul, max, min };

/// Options of `scatter`.
struct ScatterOptions {
  std::int64_t axis = 0;
  ScatterReduction reduction = ScatterReduction::none;
  /// Whether a negative index counts from the end. If not, it is an error.
  bool wrap = true;
};

/// x with `updates` at the places that `gather` reads. They broadcast to the shape of its result.
Var scatter(Var x, Var indices, const Operand& updates, const ScatterOptions& options = {});
Var scatter(Var x, Var indices, const Operand& updates, Integral auto axis) {
  return scatter(x, indices, updates, ScatterOptions{.axis = Axis(axis).index});
}

/// Options of `scatter_along_axis`.
struct ScatterAlongAxisOptions {
  std::int64_t axis = -1;
  ScatterReduction reduction = ScatterReduction::none;
  bool wrap = true;
};

/// `scatter` for the places that `take_along_axis` reads.
Var scatter_along_axis(Var x, Var indices, const Operand& updates,
                       const ScatterAlongAxisOptions& options = {});
Var scatter_along_axis(Var x, Var indices, const Operand& updates, Integral auto axis) {
  return scatter_along_axis(x, indices, updates, ScatterAlongAxisOptions{.axis = Axis(axis).index});
}

/// Options of `scatter_nd`.
struct ScatterNdOptions {
  ScatterReduction reduction = ScatterReduction::none;
};

/// `scatter` for the places that `gather_nd` reads.
Var scatter_nd(Var x, Var indices, const Operand& updates, const ScatterNdOptions& options = {});

/// Row s of the result reduces the rows of x whose id is s. Ids come in any order, have the shape
/// of the leading axes of x, and are not negative. Without `segments`, the largest decides the
/// shape. An empty segment gives 0 (sum, mean), 1 (prod), or the dtype's lowest or highest value.
Var segment_sum(Var x, Var ids, const std::optional<Dim>& segments = {});
Var segment_mean(Var x, Var ids, const std::optional<Dim>& segments = {});
Var segment_prod(Var x, Var ids, const std::optional<Dim>& segments = {});
Var segment_max(Var x, Var ids, const std::optional<Dim>& segments = {});
Var segment_min(Var x, Var ids, const std::optional<Dim>& segments = {});

/// Options of `bincount`.
struct BincountOptions {
  /// What each element adds to its bin, in place of 1.
  Var weights = {};
  Dim min_length = 0;
};

/// How often each of 0, 1, ..., max(x) occurs in x.
Var bincount(Var x, const BincountOptions& options = {});

/// Options of `range`.
struct RangeOptions {
  Dim start = 0;
  std::int64_t step = 1;
  DType dtype = int64;
};

/// start, start + step, ..., up to but without `stop`.
Var range(Graph& graph, const Dim& stop, const RangeOptions& options = {});
/// The same from scalars of one dtype, which may be floating-point. No gradient reaches them.
Var range(Var start, Var stop, Var step);
/// `count` evenly spaced values from start to stop, along a new first axis. Without `endpoint`,
/// stop is the first value that is left out.
Var linspace(const Operand& start, const Operand& stop, const Dim& count, bool endpoint = true);

/// Whether the first two lists of a grid run along axes 0 and 1, or along 1 and 0.
enum class GridIndexing : std::uint8_t { ij, xy };

/// Each list, broadcast over the grid that they span.
std::vector<Var> meshgrid(const std::vector<Var>& lists, GridIndexing indexing = GridIndexing::ij);

/// Options of `one_hot`.
struct OneHotOptions {
  /// Where the new axis is in the result.
  std::int64_t axis = -1;
  DType dtype = float32;
  double on = 1;
  double off = 0;
};

/// `on` at each index along a new axis of extent `depth`, and `off` elsewhere. As in ONNX, an index
/// outside [-depth, depth) is off everywhere.
Var one_hot(Var indices, const Dim& depth, const OneHotOptions& options = {});
Var one_hot(Var indices, const Dim& depth, Integral auto axis) {
  return one_hot(indices, depth, OneHotOptions{.axis = Axis(axis).index});
}
/// Whether each place along a new last axis is below the length. By default the longest fills it.
Var sequence_mask(Var lengths, const std::optional<Dim>& max_length = {});

/// Options of `eye`.
struct EyeOptions {
  /// By default as many as rows.
  std::optional<Dim> columns = {};
  /// Here and below, diagonal `offset` has the elements [i][i + offset].
  Dim offset = 0;
  DType dtype = float32;
};

/// A matrix with ones on one diagonal.
Var eye(Graph& graph, const Dim& rows, const EyeOptions& options = {});
/// Square matrices with the last axis of x on one diagonal.
Var diag(Var x, std::int64_t offset = 0);

/// Options of `diagonal`.
struct DiagonalOptions {
  std::int64_t offset = 0;
  /// The axes of the rows and of the columns.
  std::int64_t axis1 = -2;
  std::int64_t axis2 = -1;
};

/// One diagonal of each matrix, as the last axis.
Var diagonal(Var x, const DiagonalOptions& options = {});
/// The matrices in the last two axes, with zeros above that diagonal.
Var tril(Var x, const Dim& offset = 0);
Var tril(Var x, Var offset);
/// The same with zeros below it.
Var triu(Var x, const Dim& offset = 0);
Var triu(Var x, Var offset);

/// Options of `sort` and `argsort`.
struct SortOptions {
  std::int64_t axis = -1;
  StrictBool descending = false;
};

/// Equal elements keep their order, and NaN is larger than any number.
Var sort(Var x, const SortOptions& options = {});
Var sort(Var x, Integral auto axis) { return sort(x, SortOptions{.axis = Axis(axis).index}); }
/// The indices at which `take_along_axis` gives `sort`.
Var argsort(Var x, const SortOptions& options = {});
Var argsort(Var x, Integral auto axis) { return argsort(x, SortOptions{.axis = Axis(axis).index}); }

/// Options of `top_k`.
struct TopKOptions {
  std::int64_t axis = -1;
  StrictBool largest = true;
};

/// The results of `top_k`.
struct TopKResult {
  Var values, indices;
};

/// The k largest or smallest elements, the most extreme first. Of equals, the earlier wins.
TopKResult top_k(Var x, const Dim& k, const TopKOptions& options = {});
TopKResult top_k(Var x, const Dim& k, Integral auto axis) {
  return top_k(x, k, TopKOptions{.axis = Axis(axis).index});
}

/// Whether a value goes before or after those that equal it.
enum class SearchSide : std::uint8_t { left, right };

/// Where each value would go in the ascending last axis of `sorted`, which is one list, or has the
/// same leading axes as `values`.
Var searchsorted(Var sorted, const Operand& values, SearchSide side = SearchSide::left);

/// The coordinates of the elements that are not zero, as [count, rank] in row-major order. Here and
/// in `compress` and `unique` the data decide the shape, so each new count makes a new plan.
Var nonzero(Var x);
/// The same with exactly `size` rows, cut off or filled up with `fill_value`.
Var nonzero_static(Var x, const Dim& size, std::int64_t fill_value = -1);
/// The slices along an axis, or without one the elements, at which a list of bool holds. The list
/// may be the shorter.
Var compress(Var x, Var condition, std::optional<std::int64_t> axis = {});
/// x[mask] as in NumPy, for a mask with the shape of the leading axes.
Var boolean_mask(Var x, Var mask);

/// Options of `unique`.
struct UniqueOptions {
  /// Compares the slices along this axis; by default the elements of the flattened x.
  std::optional<std::int64_t> axis = {};
  /// Ascending, or else in the order of first occurrence.
  StrictBool sorted = true;
};

/// The results of `unique`.
struct UniqueResult {
  Var values;
  /// Where each value first occurs in x. That element gets the gradient.
  Var indices;
  /// For each item of x, its place among the values.
  Var inverse;
  Var counts;
};

/// The distinct items of x. All NaNs are one value, and so are 0 and -0.
UniqueResult unique(Var x, const UniqueOptions& options = {});
UniqueResult unique(Var x, Integral auto axis) {
  return unique(x, UniqueOptions{.axis = Axis(axis).index});
}
/// The `inverse` of `unique` along axis 0, whose shape does not depend on the data.
Var factorize(Var x, bool sorted = true);

/// The results of `list_diff`.
struct ListDiffResult {
  Var values, indices;
};

/// The elements of the list x that equal none of the list y, in their order, and where they are in
/// x. NaN equals nothing. The data decide the shape.
ListDiffResult list_diff(Var x, Var y);

}  // namespace pullback
#pragma GCC visibility pop
