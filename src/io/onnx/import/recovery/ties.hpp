// Making one weight again of the copies that an exporter stored.
#pragma once

#include "io/onnx/import/recovery/draft.hpp"

namespace pullback::onnx {

/// Whether `copy`, which has elements of `original`, was computed from the same weight.
using IsCopy = std::function<bool(const NamedTensor& copy, const NamedTensor& original)>;

/// Finds the `suspects` that hold all or a run of rows or columns of another initialiser, as they
/// are or transposed, and computes them from that one. Uniform tensors are left alone.
void tie_copies(Draft& draft, const std::vector<NamedTensor*>& suspects, const IsCopy& is_copy);

/// Computes `copy` from `original`, which has the same elements in the same order.
void tie_reshaped(Draft& draft, NamedTensor& copy, const NamedTensor& original);

/// If rows along the last axis repeat, stores each once under `name`, and looks them up.
void tie_repeated_rows(Draft& draft, NamedTensor& tensor, std::string_view name);

/// Stores a matrix transposed, under the name that the program has for it, unless that is taken.
void restore_transposed(Draft& draft, NamedTensor& matrix, const std::string& name);

}  // namespace pullback::onnx
