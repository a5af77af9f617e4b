// The text in the boxes.
#pragma once

#include <span>

#include "io/dot/diagram.hpp"
#include "io/dot/scopes.hpp"

namespace pullback::dot {

bool is_stored(Var variable);

/// The name, without `scope` if it lies there, and the shape or the few elements. A literal goes by
/// its `role` among the op's inputs.
Line stored_line(Var variable, const Path& scope = {}, std::string_view role = {});

/// The attributes that differ from their defaults, other than bodies, and the stored operands.
std::vector<Line> operand_lines(const Node& node, const Path& scope, const Bindings& dims);

/// What a scope holds: its ops, and the number of its parameters.
std::vector<Line> contents_lines(std::span<const Node> nodes);

}  // namespace pullback::dot
