// Memory for tensors and arenas.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "pullback/dim.hpp"
#include "pullback/dtype.hpp"

namespace pullback {

/// A cache line, and the widest SIMD vector.
inline constexpr std::size_t memory_alignment = 64;

/// Aligned, uninitialised memory; never null. It counts against the limit.
std::shared_ptr<std::byte> allocate_aligned(std::size_t bytes);

/// The bytes of a dense tensor. Throws for too many axes, a negative extent or a size beyond 64
/// bits.
std::size_t dense_bytes(DType dtype, std::span<const std::int64_t> shape);

}  // namespace pullback
