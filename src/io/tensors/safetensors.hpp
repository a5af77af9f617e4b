// The safetensors format: a length, a JSON header of that length, and the tensors' bytes.
#pragma once

#include <memory>

#include "io/files/input_file.hpp"
#include "io/tensors/tensor_listing.hpp"
#include "pullback/io.hpp"

namespace pullback::io {

struct Safetensors {
  NamedTensors tensors;
  Metadata metadata;
};

/// The header's key for the metadata, which no tensor can have as its name.
inline constexpr std::string_view metadata_key = "__metadata__";

/// Checks the header against the size. Tensors share the bytes if those have an owner, and are
/// copies otherwise.
TensorListing list_safetensors(const FileBytes& file);
/// The same for a file that stays open, from which each tensor is read when it is asked for.
TensorListing list_safetensors(const std::shared_ptr<const InputFile>& file);

/// All that can be read. Throws if the file has tensors, and that is none of them.
Safetensors read_listed(const TensorListing& listing);
/// Both steps, for bytes in memory.
Safetensors read_safetensors(const FileBytes& file);

void write_safetensors(const NamedTensors& tensors, const Metadata& metadata, AtomicFile& file);

}  // namespace pullback::io
