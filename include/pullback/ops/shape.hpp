// Ops that rearrange, repeat or describe elements without computing on them.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// x under a second name.
Var identity(Var x);
/// x, as a constant to differentiation.
Var stop_gradient(Var x);

/// The same elements in another shape, in which one extent may be -1 for "the rest".
Var reshape(Var x, const Shape& shape);
/// The same with the shape as an integer variable.
Var reshape(Var x, std::same_as<Var> auto shape) { return apply_op("reshape", {x, shape}); }
/// A matrix: the axes before `axis` become its rows, and the others its columns.
Var flatten(Var x, std::int64_t axis = 1);

/// Axis i of the result is axis perm[i] of x.
Var permute(Var x, const Ints& perm);
/// The same with the order as an integer variable, fed or computed.
Var permute(Var x, std::same_as<Var> auto perm) { return apply_op("permute", {x, perm}); }
/// x with its axes reversed.
Var transpose(Var x);
/// The permutation that undoes `perm`: result[perm[i]] = i.
Var invert_permutation(Var perm);

/// x repeated along new leading axes and along its axes of extent 1.
Var broadcast_to(Var x, const Shape& shape);
/// x summed over the axes along which `shape` would be broadcast to it.
Var sum_to(Var x, const Shape& shape);

/// `value` in every element.
Var full(Graph& graph, DType dtype, const Shape& shape, double value);
inline Var full_like(Var x, double value) { return full(x.graph(), x.dtype(), x.shape(), value); }
inline Var zeros_like(Var x) { return full_like(x, 0); }
inline Var ones_like(Var x) { return full_like(x, 1); }

/// The extents of x, as int64.
Var shape_of(Var x);
/// A list of extents, symbolic or not, as int64.
Var from_dims(Graph& graph, const Shape& dims);
/// One extent, as a scalar.
Var from_dim(Graph& graph, const Dim& dim, DType dtype = int64);

}  // namespace pullback
