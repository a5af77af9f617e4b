// What reductions share.
#pragma once

#include "kernels/reduce/reduce.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/reduce.hpp"

namespace pullback::ops {

/// An op's own attributes, then `axes` (all if absent) and `keepdims`; and those two from the
/// options.
std::vector<AttrSpec> reduction_schema(std::vector<AttrSpec> own = {});
Attrs reduction_attrs(const ReduceOptions& options);

/// A node's axes, normalised and sorted, and its options again.
Ints reduced_axes(const Node& op);
ReduceOptions reduction_options(const Node& op);

/// How many elements go into each result.
Dim reduced_count(const Node& op);

/// The shape of the result, as with or without `keepdims`.
Shape reduced_shape(const Node& op, bool keepdims);

/// A variable of the result's shape, with the reduced axes put back so that it broadcasts to x.
Var keep_dims(const Node& op, Var reduced);

/// The gradient of a maximum or minimum, shared evenly by the elements that reach it.
Gradients share_among_extremes(const Backward& op);

/// The input of a lowered reduction, as its kernel sees it.
kernels::AroundAxis reduced_run(const Node& op);

/// Completes the definition of a reduction, with the kernel of its kind unless it has one.
OpDef reduction(OpDef op, kernels::Reduction kind);

/// Operands in [low, high): all, some and no axes, scalar, empty, and bad axes.
Samples reduction_samples(Sampler& make, double low = -2, double high = 2);
/// The same, and operands with zeros in them.
Samples truth_samples(Sampler& make);

}  // namespace pullback::ops
