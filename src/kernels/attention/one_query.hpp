// Attention for a single query, as in each step of a decoder. Its vectors run along the features
// and the keys, since one query would fill one lane.
#pragma once

#include "kernels/attention/attention.hpp"

namespace pullback::kernels {

bool suits_one_query_kernel(const AttentionLayout& layout);

/// As `attention_kernel`.
ScratchKernel one_query_kernel(DType dtype, AttentionLayout layout, int threads);

}  // namespace pullback::kernels
