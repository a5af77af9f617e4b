// The matrix products of many examples, as one.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The vmap rule of matmul.
Results map_product(const Batching& op);

}  // namespace pullback::ops
