// Tensors in one safetensors file, or in several behind an index: model.safetensors.index.json.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "io/json/json.hpp"
#include "io/tensors/tensor_listing.hpp"

namespace pullback::io {

/// An index is told from a safetensors file by the extension .json.
bool is_shard_index(const std::filesystem::path& path);

/// The names of the files in an index.
std::set<std::string> shard_names(const Json& index);

enum class Reading {
  /// Each tensor is read from the open file when it is asked for, into memory of its own.
  on_demand,
  /// Tensors point into a snapshot of the file, so they may exceed the memory.
  from_snapshot
};

/// Opens a safetensors file, or an index and all its shards.
TensorListing list_tensors(const std::filesystem::path& path, Reading reading);

}  // namespace pullback::io
