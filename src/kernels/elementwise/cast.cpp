#include <algorithm>
#include <cstdint>

#include "core/dispatch.hpp"
#include "kernels/elementwise/vector_loops.hpp"

namespace pullback::kernels {
namespace {

template <class From, class To>
void cast_elements(const void* const* inputs, void* output, std::int64_t count) {
  const From* x = static_cast<const From*>(inputs[0]);
  To* y = static_cast<To*>(output);
  if constexpr (std::is_same_v<From, To>) {
    if (x != y) std::copy_n(x, count, y);
  } else {
    for (std::int64_t i = 0; i < count; ++i) y[i] = convert<To>(x[i]);
  }
}

}  // namespace

Loop cast_loop(DType from, DType to) {
  for (const VectorCast& cast : vector_casts()) {
    if (cast.from == from && cast.to == to) return cast.loop;
  }
  return dispatch(from, [to]<class From>() {
    return dispatch(to, []<class To>() -> Loop { return cast_elements<From, To>; });
  });
}

}  // namespace pullback::kernels
