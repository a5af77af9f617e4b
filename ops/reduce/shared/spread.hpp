// What variances, norms and distances share.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/reduce.hpp"

namespace pullback::ops {

/// A reduction's attributes and `correction`, and their values from the options.
std::vector<AttrSpec> variance_schema();
Attrs variance_attrs(const VarianceOptions& options);

/// What such a node divides its sum of squares by, in at least float32.
Var degrees_of_freedom(const Node& op);

/// x^(1/p), with a zero gradient in place of an infinite one at x = 0.
Var root(Var x, double p);

Samples variance_samples(Sampler& make);
Samples distance_samples(Sampler& make);

}  // namespace pullback::ops
