#include "ops/quantization/shared/codes.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {

void require_codes(Var codes, std::string_view name, Var zero_points) {
  if (codes.dtype() != int8 && codes.dtype() != uint8)
    fail("{} is {}, but must be int8 or uint8.", name, codes);
  if (zero_points.exists() && zero_points.dtype() != codes.dtype())
    fail("{} is {}, but its zero point is {}. Give them one dtype.", name, codes, zero_points);
}

Var centered(Var codes, Var zero_points, DType dtype) {
  return zero_points.exists() ? cast(codes, dtype) - cast(zero_points, dtype) : cast(codes, dtype);
}

DType exact_dtype(const Dim& terms) {
  return is_less(terms, (1 << 24) / (255 * 255) + 1) == Truth::yes ? float32 : float64;
}

Var as_int32(Var sums) { return cast(sums.dtype() == float32 ? sums : cast(sums, int64), int32); }

kernels::StoredLayout stored_layout(const Node& dequantize) {
  using enum kernels::WeightFormat;
  const std::int64_t columns = dequantize.output().dim(-1).value();
  const std::int64_t block = dequantize.integer("block");
  return {dequantize.integer("bits") == 4                ? uint4
          : dequantize.input().dtype() == pullback::int8 ? int8
                                                         : uint8,
          columns, block == 0 ? columns : block};
}

Tensor packed_nibbles(const Tensor& codes) {
  Ints shape = codes.shape();
  const std::int64_t columns = shape.back(), row_bytes = shape.back() = (columns + 1) / 2;
  Tensor packed(uint8, shape);
  const std::span bytes = packed.mutable_values<std::uint8_t>();
  const auto* const all = static_cast<const std::uint8_t*>(codes.data());
  for (std::int64_t row = 0; row * columns < codes.size(); ++row) {
    for (std::int64_t i = 0; i < columns; ++i) {
      bytes[row * row_bytes + i / 2] |=
          static_cast<std::uint8_t>((all[row * columns + i] & 15) << (i % 2 * 4));
    }
  }
  return packed;
}

Var unpacked_nibbles(Var bytes, const Dim& count) {
  const Var high = is_floating(bytes.dtype()) ? floor(bytes / 16) : floor_divide(bytes, 16);
  const Shape both = with_extent(bytes.shape(), bytes.rank() - 1, 2 * bytes.dim(-1));
  return narrow(reshape(stack({bytes - high * 16, high}, -1), both), -1, 0, count);
}

}  // namespace pullback::ops
