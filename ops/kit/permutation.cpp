#include "ops/kit/permutation.hpp"

#include <algorithm>

#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
Ints inverse(const Ints& perm) {
  Ints result(perm.size());
  for (std::int64_t i = 0; i < std::ssize(perm); ++i) result[perm[i]] = i;
  return result;
}

Ints to_channels_last(std::int64_t rank) {
  Ints perm = all_axes(rank);
  std::rotate(perm.begin() + 1, perm.begin() + 2, perm.end());
  return perm;
}

std::optional<Ints> permutation_of(Var x) {
  if (!x.exists() || !x.producer().is(op::permute) || !x.producer().has("perm")) return {};
  return normalize_axes(x.producer().integers("perm"), x);
}

}  // namespace pullback::ops
