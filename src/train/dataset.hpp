// Checks and messages for the columns of a data set.
#pragma once

#include <string>

#include "pullback/train.hpp"

namespace pullback {

/// `labels.npy ("target")`, for messages.
std::string describe(const Dataset::Column& column);

/// Throws if `convert_data` would, without making a copy.
void require_convertible(const Tensor& values, DType dtype);

}  // namespace pullback
