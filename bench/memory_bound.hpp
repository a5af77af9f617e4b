// The ops whose speed is that of memory.
#pragma once

#include <pullback/pullback.hpp>
#include <string_view>

namespace pullback::bench {

// The op of that name in workloads.py, on a tensor in `layout` whose extents are given as NCHW.
Graph build_op(std::string_view name, Layout layout, const Ints& nchw);

}  // namespace pullback::bench
