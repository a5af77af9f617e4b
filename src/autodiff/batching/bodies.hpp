// The rules of ops with bodies. Each builds its op again, around bodies that are mapped in turn.
#pragma once

#include "autodiff/batching/mapped.hpp"

namespace pullback::batching {

using BodyRule = Values (*)(const Node& node, const Values& inputs, const Dim& count);

/// The rule for the node's op, or null.
BodyRule body_rule(const Node& node);

Values map_cond(const Node& node, const Values& inputs, const Dim& count);
Values map_scan(const Node& node, const Values& inputs, const Dim& count);
Values map_while_loop(const Node& node, const Values& inputs, const Dim& count);
Values map_while_loop_backward(const Node& node, const Values& inputs, const Dim& count);
Values map_custom_gradient(const Node& node, const Values& inputs, const Dim& count);
Values map_custom_jvp(const Node& node, const Values& inputs, const Dim& count);
Values map_linear_map(const Node& node, const Values& inputs, const Dim& count);
Values map_recompute(const Node& node, const Values& inputs, const Dim& count);

/// The inputs, with other variables for the first of them.
Values with_first(Values inputs, std::span<const Var> variables);

}  // namespace pullback::batching
