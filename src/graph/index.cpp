#include "graph/index.hpp"

#include <algorithm>
#include <limits>

namespace pullback {
namespace {

constexpr std::int64_t largest_index = std::numeric_limits<std::int64_t>::max();

}  // namespace

Var as_index(Var integers) {
  if (integers.dtype() == int64) return integers;
  if (integers.dtype() == uint64) integers = apply_op("minimum", {integers, largest_index});
  return apply_op("cast", {integers}, {{"dtype", int64}});
}

Ints as_indices(const Tensor& integers) {
  Ints indices = integers.to_vector<std::int64_t>();
  if (integers.dtype() == uint64)
    std::ranges::replace_if(indices, [](std::int64_t index) { return index < 0; }, largest_index);
  return indices;
}

}  // namespace pullback
