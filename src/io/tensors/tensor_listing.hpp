// The tensors of a file, known by their types before any is read.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "pullback/io.hpp"

namespace pullback::io {

struct ListedTensor {
  /// None if Pullback has no dtype like the file's.
  std::optional<DType> dtype;
  /// Pullback's name for the dtype, or else the file's.
  std::string dtype_name;
  Ints shape;
  /// Gives float8 as float32, and is empty for the other types that have no dtype.
  std::function<Tensor()> read;
  /// The tensor, once `value` has been asked for it.
  mutable std::optional<Tensor> loaded = {};

  const Tensor& value() const { return loaded ? *loaded : loaded.emplace(read()); }
};

using ListedTensors = std::map<std::string, ListedTensor, std::less<>>;

struct TensorListing {
  ListedTensors tensors;
  Metadata metadata;
};

}  // namespace pullback::io
