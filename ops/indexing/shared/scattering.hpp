// What the gathers and scatters along an axis share. Inputs: x, indices and, to scatter, updates.
#pragma once

#include "kernels/movement/indexed.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::ops {

/// Whether an index picks a whole slice, as in `gather`, or one element, as in `take_along_axis`.
enum class Picking : std::uint8_t { slices, elements };

/// The shape of what the indices pick from x. Checks both.
Shape picked_shape(const Node& op, Picking picking);

/// The places of a node whose operands need no more broadcasting.
kernels::Indexed picked_places(const Node& op, Picking picking);

/// The one constant index, counted from the front. Nothing for other indices or one out of range.
std::optional<std::int64_t> fixed_index(Var indices, const Dim& extent);

/// The indices, after a check at each run that all are from 0 to `count` - 1.
Var checked_indices(Var indices, const Dim& count);

/// The indices of all examples, into their first inputs once those are joined along the axis.
Var joined_indices(const Batching& op, bool wrap);

/// The attribute `reduction`.
AttrSpec scatter_reduction_attr();

Attrs scatter_attrs(const ScatterOptions& options);

/// Completes the definition of a scatter from its name, summary and samples.
OpDef scattering(OpDef op, Picking picking);

/// A sample with these inputs and attributes for each reduction.
Samples with_each_reduction(const Sample& sample);

/// For `gather_nd` and `scatter_nd`: x with its batch and indexed axes merged into the first, and
/// the indices along that.
std::pair<Var, Var> merge_indexed_axes(Var x, Var indices, std::int64_t batch_dims);

}  // namespace pullback::ops
