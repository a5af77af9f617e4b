// Permutations of axes.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// result[i] = items[perm[i]].
template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Ints& perm) {
  std::vector<T> result;
  for (const std::int64_t index : perm) result.push_back(items[index]);
  return result;
}

Ints inverse(const Ints& perm);

/// The permutation that makes NCHW data, or OIHW weights, channels-last.
Ints to_channels_last(std::int64_t rank);

/// The normalised order of the permute that computes x, if one does and its order is an attribute.
std::optional<Ints> permutation_of(Var x);

}  // namespace pullback::ops
