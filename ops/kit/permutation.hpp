// Permutations of axes, and the rules that push a permute past an op until it meets its inverse.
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

/// f(permute(a), permute(b)) = permute(f(a, b)), for an element-wise op.
Results sink_permute(const Node& op);

/// The same for an op whose attribute `axis` or `layout` says where it works. Its first `tensors`
/// inputs, and the results of their rank, are permuted; the rest, such as per-channel vectors, are
/// not.
Results sink_permute_along_axis(const Node& op, std::size_t tensors);
Results sink_permute_along_channels(const Node& op, std::size_t tensors);

/// The same for an op that works on these axes of its first input, and has an attribute `axes`.
Results sink_permute_along_axes(const Node& op, const Ints& axes);

}  // namespace pullback::ops
