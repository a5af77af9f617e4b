// What the converters of quantised operators share.
#pragma once

#include "io/onnx/import/converter.hpp"

namespace pullback::onnx {

/// Scales or zero points, shaped to broadcast against x: one for all, or a list along an axis.
/// Those of a higher rank have their axes already.
Var laid_along(Var values, Var x, std::int64_t axis);

/// The nearest codes to so many steps from the zero point, which may be none. They saturate.
Var quantized(Var steps, Var zero_point, DType dtype);

}  // namespace pullback::onnx
