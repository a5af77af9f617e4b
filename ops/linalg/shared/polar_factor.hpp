// The derivative of the orthogonal polar factor, for polar and for the u vh of an svd.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The gradient for a, from the cotangent of its orthogonal factor u.
Var polar_factor_vjp(Var a, Var u, Var du);

/// The cotangents of an svd's u and vh, and of the product u vh. Each may be none.
struct SvdCotangents {
  Var du, dvh, of_product;
};

/// Takes the terms g vh' and u' g, which are what u vh passes back, out of those of u and vh.
SvdCotangents separate_polar_factor(const Backward& svd);

}  // namespace pullback::ops
