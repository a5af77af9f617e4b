// Indexing and slicing of a variable, with NumPy's results. It builds `slice`, `gather` and their
// like, so it has their derivatives.
//
//   x[0], x[-1], x[i]             x[0], x[-1], x[i]
//   x[1:-1], x[2:], x[::-1]       x[Slice(1, -1)], x[Slice(2, {})], x[Slice({}, {}, -1)]
//   x[0, 1], x[:, :n]             x[{0, 1}], x[{Slice(), Slice({}, n)}]
//   x[..., 0], x[:, None]         x[{ellipsis, 0}], x[{Slice(), newaxis}]
#pragma once

#include <variant>

#include "pullback/graph.hpp"
#include "pullback/ops/axes.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Python's start:stop:step, with `{}` for an open end. Negative bounds count from the end, and all
/// are clamped. `Slice()` is a whole axis.
struct Slice {
  explicit Slice() = default;
  explicit Slice(std::optional<Dim> from, std::optional<Dim> to, std::int64_t by = 1)
      : start(std::move(from)), stop(std::move(to)), step(by) {}
  std::optional<Dim> start, stop;
  std::int64_t step = 1;
};

/// As a subscript: a new axis of extent 1.
inline constexpr struct NewAxis {
  explicit NewAxis() = default;
} newaxis{};

/// As a subscript: all the axes that the other subscripts leave.
inline constexpr struct Ellipsis {
  explicit Ellipsis() = default;
} ellipsis{};

/// What stands between two commas in NumPy's brackets.
struct Subscript {
  /// One position, which must exist. Its axis is dropped.
  Subscript(Integral auto position) : value(Dim(position)) {}
  Subscript(Dim position) : value(std::move(position)) {}
  Subscript(Slice slice) : value(std::move(slice)) {}
  Subscript(NewAxis tag) : value(tag) {}
  Subscript(Ellipsis tag) : value(tag) {}
  /// Integer positions, which broadcast against those of the other subscripts; or a bool mask over
  /// as many axes as it has, in which case the data decide the result's shape.
  Subscript(Var positions) : value(positions) {}
  /// Fixed positions: `x[Ints{2, 0}]` is NumPy's `x[[2, 0]]`.
  Subscript(std::same_as<Ints> auto positions) : value(std::move(positions)) {}

  std::variant<Dim, Slice, NewAxis, Ellipsis, Var, Ints> value;
};

/// `x[{...}]`, for a list of subscripts that the program puts together.
Var subscript(Var x, const std::vector<Subscript>& subscripts);

}  // namespace pullback
#pragma GCC visibility pop
