// An op under vmap, against a loop over the examples.
#pragma once

#include "gradcheck/sample_call.hpp"

namespace pullback::op_check {

/// The positions of the inputs that are mapped.
using Subset = std::vector<std::size_t>;

/// Of a sample's inputs, besides settings: all together, then each alone, and of three each pair.
std::vector<Subset> mapped_subsets(const OpDef& op, const Sample& sample);

/// Makes the op's results over `count` examples the outputs of the call, with a new input for each
/// stack of examples. False if vmap refuses, as it must if the examples decide the results' shapes.
bool apply_mapped(SampleCall& call, const OpDef& op, const Sample& sample, const Subset& subset,
                  const Dim& count);

/// Throws unless a valid sample's results under vmap are those of each example alone.
void check_vmap(const OpDef& op, const Sample& sample);

}  // namespace pullback::op_check
