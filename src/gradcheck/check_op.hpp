// The parts of `check_op` that the library's tests also use alone.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::op_check {

/// Nothing if the two have one dtype and shape and each element is within tolerance * (1 +
/// |expected|), NaN matching NaN and infinity matching itself. Otherwise the first difference.
std::string difference(const Tensor& actual, const Tensor& expected, double tolerance);

/// Throws unless a valid sample's results and gradients in float32 are near those in float64.
void check_float32(const OpDef& op, const Sample& sample);

}  // namespace pullback::op_check
