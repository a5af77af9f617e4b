// The format of the MNIST family of data sets.
#pragma once

#include <filesystem>
#include <optional>

#include "pullback/tensor.hpp"

namespace pullback::io {

/// Reads an IDX file, with or without gzip. None if it does not start as one does.
std::optional<Tensor> read_idx(const std::filesystem::path& path);

}  // namespace pullback::io
