// The format of the MNIST family of data sets.
#pragma once

#include <optional>
#include <string_view>

#include "pullback/tensor.hpp"

namespace pullback::io {

/// A copy of the tensor in an IDX file, with or without gzip. None if it does not start as one
/// does.
std::optional<Tensor> read_idx(std::string_view bytes);

}  // namespace pullback::io
