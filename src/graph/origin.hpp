// What the user knows a node as.
#pragma once

#include <string>
#include "graph/data.hpp"

namespace pullback {

using detail::Origin;

/// The node's own origin, or else its first result.
Origin origin_of(const Node& node);

/// The origin of what differentiates that.
Origin derivative_of(Origin origin);

inline bool is_gradient_node(const Node& node) { return Access::data(node).origin.order > 0; }

/// As messages and files have it: `"conv1"`, or `gradient of "conv1"`.
std::string origin_text(const Origin& origin);
Origin parse_origin(std::string_view text);
inline std::string label(const Node& node) { return origin_text(origin_of(node)); }

/// How the text of each derivative begins.
inline constexpr std::string_view gradient_label = "gradient of ";

}  // namespace pullback
