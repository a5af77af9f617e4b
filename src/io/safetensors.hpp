// The safetensors format: a length, a JSON header of that length, and the tensors' bytes.
#pragma once

#include "io/file.hpp"
#include "pullback/io.hpp"

namespace pullback::io {

struct Safetensors {
  NamedTensors tensors;
  Metadata metadata;
};

/// The header's key for the metadata, which no tensor can have as its name.
inline constexpr std::string_view metadata_key = "__metadata__";

/// The tensors share the bytes if those have an owner, and are copies otherwise.
Safetensors read_safetensors(const FileBytes& file);

void write_safetensors(const NamedTensors& tensors, const Metadata& metadata, AtomicFile& file);

}  // namespace pullback::io
