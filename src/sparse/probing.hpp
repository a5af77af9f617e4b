// The pattern of a linear map that can only be run.
#pragma once

#include <functional>

#include "pullback/tensor.hpp"
#include "sparse/colouring.hpp"

namespace pullback::sparse {

/// Which of the float64 elements of `shape` each element of `apply`'s result reads. It halves
/// blocks of elements until they are single, and tries together those that no result reads
/// together. So a map whose results each read k of n elements is run about 2 k log n times.
Pattern probe(const Ints& shape, const std::function<Tensor(const Tensor&)>& apply);

}  // namespace pullback::sparse
