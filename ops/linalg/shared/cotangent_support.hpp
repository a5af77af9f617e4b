// Where a cotangent is 0 for good. One that only happens to be 0 may still count: divided by the
// gap between equal eigenvalues, it stands for a limit that its value does not show.
#pragma once

#include "pullback/graph.hpp"

namespace pullback::ops {

/// Like the cotangent: 0 where that stays 0 whatever the results of eigh, svd and qr, their matrix
/// `a` and the direction of forward mode are, as it does outside a slice or a mask, and positive
/// elsewhere. It depends differentiably on each variable whose zeros it relies on.
Var cotangent_support(Var cotangent, Var a);

/// Whether x may change with eigenvalues, singular values, the r of a qr, or the matrix `a` other
/// than through its vectors.
bool follows_values(Var x, Var a);

}  // namespace pullback::ops
