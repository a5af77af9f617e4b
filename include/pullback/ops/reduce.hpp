// Reductions over axes.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// One axis, a list of them, or by default all. Negative axes count from the end.
struct Axes {
  Axes() = default;
  Axes(std::int64_t axis) : list(Ints{axis}) {}
  Axes(std::initializer_list<std::int64_t> axes) : list(axes) {}
  Axes(Ints axes) : list(std::move(axes)) {}
  std::optional<Ints> list;
};

struct ReduceOptions {
  Axes axes = {};
  /// Keeps the reduced axes, with extent 1.
  bool keepdims = false;
};

/// Integers keep their dtype and wrap.
Var sum(Var x, const ReduceOptions& options = {});
Var mean(Var x, const ReduceOptions& options = {});
/// Equal maxima share the gradient evenly. The maximum of nothing is the dtype's lowest value.
Var max(Var x, const ReduceOptions& options = {});

}  // namespace pullback
