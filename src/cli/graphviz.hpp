// Graphviz's `dot` program.
#pragma once

#include <string>
#include <string_view>

namespace pullback::cli {

/// The bytes of the picture in `format`, such as "svg". Warnings become notes.
std::string render(std::string_view dot, const std::string& format);

}  // namespace pullback::cli
