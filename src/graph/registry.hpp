#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

/// The ops that come with the library. The build writes this function, with one call per file
/// under ops/.
std::vector<OpDef> builtin_ops();

}  // namespace pullback
