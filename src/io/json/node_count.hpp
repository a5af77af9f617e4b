// Refusing a graph file with too many nodes, before its JSON is parsed.
#pragma once

#include <string_view>

#include "io/files/input_file.hpp"

namespace pullback::io {

/// Each throws a LimitError if a long text has more nodes than the limit, in one pass that keeps
/// nothing. A short or a malformed text is left to the parser, whose errors say where.
void check_node_count(std::string_view text);
void check_node_count(const InputFile& file);

}  // namespace pullback::io
