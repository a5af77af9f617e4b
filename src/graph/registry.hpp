#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

/// The ops that come with the library. The build writes this function, with one call per file
/// under ops/.
std::vector<OpDef> builtin_ops();

/// Whether a user has registered the op. Only such names have a dot.
inline bool is_users(const OpDef& op) { return op.name.find('.') != std::string::npos; }

}  // namespace pullback
