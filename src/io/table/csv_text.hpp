// Text in a cell, which a spreadsheet must not take for a formula or a number.
#pragma once

#include <string>
#include <string_view>

namespace pullback::io {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// The cell for a text: with an apostrophe before it if it starts like a formula or a number, and
/// in quotes if it needs them.
std::string text_cell(std::string_view text);

/// A cell's text without such an apostrophe.
std::string_view unguarded(std::string_view cell);

}  // namespace pullback::io
