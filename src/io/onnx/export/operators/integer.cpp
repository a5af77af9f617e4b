// Division with a remainder, powers and shifts, where ONNX leaves cases open that we define.
#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

struct Quotient {
  Var quotient, remainder;
};

// Integer Div is undefined for b = 0 and may trap for b = -1, so both become 1.
Quotient truncated(const Call& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Type result = ops::like(op.output());
  if (is_floating(a.dtype())) {
    const Var remainder = op.emit_as(result, "Mod", {a, b}, {{"fmod", 1}});
    return {copysign(where(equal(b, 0), a / b, round((a - remainder) / b)), a / b), remainder};
  }
  const Var is_awkward = is_unsigned(b.dtype()) ? equal(b, 0) : equal(b, 0) | equal(b, -1);
  const Var divisor = where(is_awkward, 1, b);
  const Var quotient = op.emit_as(result, "Div", {a, divisor});
  return {quotient * where(is_awkward, b, 1), a - quotient * divisor};
}

Quotient floored(const Call& op) {
  const Var b = op.input(1);
  const auto [quotient, remainder] = truncated(op);
  const Var overshoots = ((remainder > 0) & (b < 0)) | ((remainder < 0) & (b > 0));
  const Var moved = where(overshoots, remainder + b, remainder);
  return {quotient - cast(overshoots, b.dtype()),
          is_floating(b.dtype()) ? copysign(moved, b) : moved};
}

template <Quotient (*Divide)(const Call&), Var Quotient::* Part>
Results export_division(const Call& op) {
  return {Divide(op).*Part};
}

std::int64_t bit_width(Var x) { return 8 * static_cast<std::int64_t>(size_of(x.dtype())); }

// BitShift takes unsigned integers, and counts below their width.
Var shifted(const Call& op, Var x, Var count, const char* direction) {
  const DType bits = size_of(x.dtype()) == 8 ? uint64 : uint32;
  const Var is_inside = (count >= 0) & (count < bit_width(x));
  const Var moved = op.emit_as({bits, ops::broadcast_shapes(std::array{x, count})}, "BitShift",
                               {cast(x, bits), cast(where(is_inside, count, 0), bits)},
                               {{"direction", direction}});
  return where(is_inside, cast(moved, x.dtype()), 0);
}

// The bits of a negative number are flipped before and after, so that ones come in.
Results export_right_shift(const Call& op) {
  const Var x = op.input();
  const Var flip = -cast(x < 0, x.dtype());
  return {shifted(op, x ^ flip, op.input(1), "RIGHT") ^ flip};
}

// The bits of x, as the unsigned integer of its width.
Var unsigned_bits(Var x) {
  const std::size_t size = size_of(x.dtype());
  return cast(x, size == 1 ? uint8 : size == 2 ? uint16 : size == 4 ? uint32 : uint64);
}

Results export_rotate_left(const Call& op) {
  const Var x = unsigned_bits(op.input(0));
  const Var count = unsigned_bits(op.input(1)) & (bit_width(x) - 1);
  return {cast(left_shift(x, count) | right_shift(x, bit_width(x) - count), op.input().dtype())};
}

Results export_popcount(const Call& op) {
  const Var x = op.input();
  const Var places = range(op.graph(), bit_width(x), {.dtype = x.dtype()});
  return {sum(right_shift(unsqueeze(x, -1), places) & 1, {-1})};
}

// Runtimes take integer powers through float64, so those go by squaring, one bit at a time.
Results export_pow(const Call& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  if (is_floating(a.dtype())) return direct<"Pow">(op);
  const auto step = [](const Vars& state, const Vars& /*slices*/) {
    const Var factor = where(equal(state[2] & 1, 1), state[1], 1);
    return ScanResult{{state[0] * factor, square(state[1]), right_shift(state[2], 1)}};
  };
  const Var ones = full(op.graph(), a.dtype(), op.output().shape(), 1);
  const Var power = scan({ones, a, b}, {}, step, {bit_width(a)}).carry[0];
  return {where((b < 0) & not_equal(abs(a), 1), 0, power)};
}

}  // namespace

Exporters integer_exporters() {
  constexpr DTypes divisible = wide_floats | integers;
  return {
      {"floor_divide", export_division<floored, &Quotient::quotient>, divisible},
      {"fmod", export_division<truncated, &Quotient::remainder>, divisible},
      {"left_shift",
       [](const Call& op) { return Results{shifted(op, op.input(0), op.input(1), "LEFT")}; }},
      {"mod", export_division<floored, &Quotient::remainder>, divisible},
      {"popcount", export_popcount},
      {"pow", export_pow, floats | integers},
      {"right_shift", export_right_shift},
      {"rotate_left", export_rotate_left},
      {"truncate_divide", export_division<truncated, &Quotient::quotient>, divisible},
  };
}

}  // namespace pullback::onnx::exporting
