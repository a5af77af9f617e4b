// Runs of `groups` adjacent channels along `axis`, for maxout and its gradient.
#pragma once

#include "kernels/tiling/axis.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

std::vector<AttrSpec> group_schema();

/// The shape of x with one element for each run. Throws if the runs do not fit.
Shape one_per_group(const Node& op, Var x);

/// x with its channel axis split in two: which run, and the place within it.
Var split_groups(const Node& op, Var x);

/// x as a kernel sees it from within a run.
kernels::AroundAxis around_groups(const Node& op, Var x);

}  // namespace pullback::ops
