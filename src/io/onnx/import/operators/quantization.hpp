// What the converters of quantised operators share.
#pragma once

#include "io/onnx/import/converter.hpp"

namespace pullback::onnx {

/// Scales or zero points, shaped to broadcast against x: one for all, or a list along an axis.
/// Those of a higher rank have their axes already.
Var laid_along(Var values, Var x, std::int64_t axis);

/// The float32 product of two matrices of codes, each with its zero points, if any, and scales.
Var scaled_product(Var a, Var a_zero, Var a_scale, Var b, Var b_zero, Var b_scale);

/// The nearest codes to so many steps from the zero point, which may be none. They saturate.
Var quantized(Var steps, Var zero_point, DType dtype);

}  // namespace pullback::onnx
