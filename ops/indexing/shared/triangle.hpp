// The diagonals of matrices.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// column - row for each element of a matrix: the offset of its diagonal.
Var diagonal_offsets(Graph& graph, const Dim& rows, const Dim& columns);

/// The row-major positions of the elements of one diagonal.
Var diagonal_positions(Graph& graph, const Dim& rows, const Dim& columns, const Dim& offset);

/// Completes the definition of tril or triu from its name and summary.
OpDef triangle(OpDef op, bool upper);

}  // namespace pullback::ops
