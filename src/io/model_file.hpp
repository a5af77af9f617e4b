// A model as the contents of one safetensors file.
#pragma once

#include "io/tensors/safetensors.hpp"

namespace pullback::io {

/// Its stored values, with its graph in the metadata.
Safetensors pack_model(const Graph& graph);

/// Tensors and metadata that are not the model's are ignored.
Graph unpack_model(const Safetensors& file, const LoadOptions& options);

}  // namespace pullback::io
