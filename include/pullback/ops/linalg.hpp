// Linear algebra. Matrices are the last two axes; the axes before them are a batch.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

struct MatmulOptions {
  /// Swap the last two axes of that operand first.
  bool transpose_a = false;
  bool transpose_b = false;
  /// One value per column, added to the product.
  Var bias = {};
};

/// The matrix product as in NumPy: batch axes broadcast, and a vector counts as a row on the left
/// and as a column on the right.
Var matmul(Var a, Var b, const MatmulOptions& options = {});

}  // namespace pullback
