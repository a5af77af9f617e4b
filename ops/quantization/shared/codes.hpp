// What the ops on quantised numbers share.
#pragma once

#include "kernels/few_bits/formats.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Throws unless the codes are bytes, and their zero points, if any, have the same dtype.
void require_codes(Var codes, std::string_view name, Var zero_points);

/// codes - zero_points in that dtype. The zero points may be none.
Var centered(Var codes, Var zero_points, DType dtype);

/// The dtype in which sums of so many products of centred bytes are exact.
DType exact_dtype(const Dim& terms);

/// Whole numbers as int32, modulo 2^32.
Var as_int32(Var sums);

/// How the operands of a node of `dequantize` lie.
kernels::StoredLayout stored_layout(const Node& dequantize);

/// Codes of 4 bits, one to a byte, as they are stored along the last axis.
Tensor packed_nibbles(const Tensor& codes);
/// The first `count` of each row again, from those bytes in any dtype.
Var unpacked_nibbles(Var bytes, const Dim& count);

}  // namespace pullback::ops
