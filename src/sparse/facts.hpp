// What is known of a variable before anything is fed.
#pragma once

#include <optional>

#include "pullback/tensor.hpp"
#include "sparse/index_sets.hpp"

namespace pullback::sparse {

struct Fact {
  /// A Set for each element. It broadcasts to the variable's shape, so one may serve all.
  Tensor sets = Tensor::scalar(nonzero);
  /// If it follows from constants.
  std::optional<Tensor> value = {};

  bool operator==(const Fact&) const = default;
};
using Facts = std::vector<Fact>;

/// A constant, with its zeros.
Fact known(Tensor value);

/// The one set, if all elements have it, or else the same sets.
Tensor condensed(Tensor sets);

/// A set for each element of that shape.
Tensor spread(const Tensor& sets, const Ints& shape);

/// The unions along some axes of `shape`, which keep an extent of 1, and along all.
Tensor joined_along(IndexSets& all, const Tensor& sets, const Ints& shape, const Ints& axes);
Tensor joined_whole(IndexSets& all, const Tensor& sets);

/// What is known of the sums, and of the products, of elements that broadcast to `shape`.
Tensor joined(IndexSets& all, const Tensor& a, const Tensor& b, const Ints& shape);
Tensor multiplied(IndexSets& all, const Tensor& a, const Tensor& b, const Ints& shape);

}  // namespace pullback::sparse
