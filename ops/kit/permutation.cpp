#include "ops/kit/permutation.hpp"

#include <algorithm>

#include "graph/frozen.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

// The variable that `perm` permutes into x, if that takes no copy of x at each run.
Var unpermuted(Var x, const Ints& perm) {
  if (permutation_of(x) == perm) return x.producer().input();
  if (x.rank() > std::ssize(perm)) return {};
  if (x.rank() == 0) return x;
  const auto aligned = [&](Shape shape) {
    shape.insert(shape.begin(), perm.size() - shape.size(), 1);
    return shape;
  };
  const auto reordered = [&](Var small) {
    return permute(reshape(small, aligned(small.shape())), inverse(perm));
  };
  const Shape shape = permuted(aligned(x.shape()), inverse(perm));
  if (std::ranges::count_if(shape, [](const Dim& dim) { return dim != 1; }) <= 1)
    return reshape(x, shape);
  if (x.producer().is("broadcast_to")) return broadcast_to(reordered(x.producer().input()), shape);
  return is_fixed(x) ? reordered(x) : Var();
}

std::optional<Ints> first_permutation(const Node& op, std::size_t tensors) {
  for (const Var input : op.inputs().first(tensors)) {
    if (std::optional<Ints> perm = permutation_of(input)) return perm;
  }
  return {};
}

Results sink(const Node& op, std::size_t tensors, const Ints& perm, const Attrs& changes) {
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  for (Var& input : std::span(inputs).first(tensors)) {
    if (!input.exists()) continue;
    input = unpermuted(input, perm);
    if (!input.exists()) return {};
  }
  Results results = reapply(op, inputs, changes);
  for (Var& result : results) {
    if (result.rank() == std::ssize(perm)) result = permute(result, perm);
  }
  return results;
}

}  // namespace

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
  if (!x.exists() || !x.producer().is("permute") || !x.producer().has("perm")) return {};
  return normalize_axes(x.producer().integers("perm"), x);
}

Results sink_permute(const Node& op) {
  const std::optional<Ints> perm = first_permutation(op, op.inputs().size());
  return perm ? sink(op, op.inputs().size(), *perm, {}) : Results();
}

Results sink_permute_along_axis(const Node& op, std::size_t tensors) {
  const std::optional<Ints> perm = first_permutation(op, tensors);
  return perm ? sink(op, tensors, *perm, {{"axis", (*perm)[op.axis()]}}) : Results();
}

Results sink_permute_along_channels(const Node& op, std::size_t tensors) {
  const std::optional<Ints> perm = first_permutation(op, tensors);
  if (!perm || perm->size() < 2) return {};
  const std::int64_t axis = op.choice<Layout>("layout") == Layout::NCHW ? (*perm)[1] : perm->back();
  const bool last = axis == std::ssize(*perm) - 1;
  if (!last && axis != 1) return {};
  return sink(op, tensors, *perm, {{"layout", last ? Layout::NHWC : Layout::NCHW}});
}

Results sink_permute_along_axes(const Node& op, const Ints& axes) {
  const std::optional<Ints> perm = permutation_of(op.input());
  return perm ? sink(op, 1, *perm, {{"axes", permuted(*perm, axes)}}) : Results();
}

}  // namespace pullback::ops
