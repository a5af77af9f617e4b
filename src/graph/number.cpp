// Constants that stand for C++ numbers.
#include <cmath>

#include "core/float_mode.hpp"
#include "graph/format.hpp"

namespace pullback {

Var Graph::number_constant(const Tensor& number, DType dtype) {
  const DefaultFloatMode float_mode;
  const Tensor value = number.cast(dtype);
  const bool fits =
      is_floating(dtype)
          ? std::isfinite(value.item()) || !std::isfinite(number.item())
          : value.item() == number.item() && value.item() < (dtype == uint64 ? 0x1p64 : 0x1p63);
  const bool is_exact_integer = !is_floating(number.dtype()) && value.item() == number.item();
  if (!fits && !is_exact_integer) {
    fail("constant: the number {} does not fit in {}. Give a dtype that holds it.", number.item(),
         dtype);
  }
  return constant(value);
}

}  // namespace pullback
