// Settings that ONNX gives as tensors. They are mostly known at import, but may be fed or computed.
// An op without a setting input for them is then built from those that have one: a count becomes a
// symbol, and an axis a permutation, which planning turns back into numbers.
#pragma once

#include <functional>

#include "pullback/graph.hpp"

namespace pullback::onnx {

/// A constant list of int64.
Var int_list(Graph& graph, const Ints& values);

/// The elements of an integer variable, if they are numbers at import.
std::optional<Ints> known_ints(Var list);

/// The only element of a variable, if it is a number at import.
std::optional<double> known_number(Var value);

/// x in a dtype for sums and roots on the way to a result: float32 for the half types, and float64
/// for integers.
Var widened(Var x);

/// A variable of one element, without its axes.
Var as_scalar(Var value);

/// The value of an integer variable of one element, as an extent: a new symbol if it is not known.
Dim to_extent(Var count);

/// The same for each item of a list.
Shape to_extents(Var list);

/// Axes of a tensor of that rank, counted from the front. Those out of range fail the run.
Var from_front(Var axes, std::int64_t rank);

/// `apply(x, axis)` for an axis that is a variable. The result must have the rank of x.
Var along_axis(Var x, Var axis, const std::function<Var(Var, std::int64_t)>& apply);

}  // namespace pullback::onnx
