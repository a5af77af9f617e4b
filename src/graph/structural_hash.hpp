// Hashing and comparing what nodes do, apart from their names and their operands.
#pragma once

#include <cstddef>
#include "graph/data.hpp"

namespace pullback {

inline std::size_t mixed(std::size_t hash, std::size_t part) {
  return hash * 0x9E3779B97F4A7C15U + part;
}

/// By its first bytes.
std::size_t hash_of(const Tensor& value);

/// Of the dtype, and of the extents and contents that are numbers.
std::size_t hash_of(const Type& type);

/// Of the op, the attributes and the payload.
std::size_t operation_hash(const detail::NodeData& node);
bool same_operation(const detail::NodeData& a, const detail::NodeData& b);

}  // namespace pullback
