// Sums of products over labelled axes, in terms of matrix products.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// A tensor with a label for each axis. No label occurs twice.
struct Labelled {
  Var value;
  Ints labels;
};

/// The product of the terms, summed over the labels that `result` lacks. Axes with one label must
/// have one extent.
Var contract(std::vector<Labelled> terms, const Ints& result);

/// The attribute `axis` of an op on two operands that broadcast, counted from the end so that it
/// holds for both. Throws unless both have that axis, with one extent.
std::int64_t paired_axis(const Node& op);

}  // namespace pullback::ops
