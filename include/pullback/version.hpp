// Which Pullback this is.
#pragma once

#include <string_view>

namespace [[gnu::visibility("default")]] pullback {

/// The version of the library that the program runs with: "major.minor.patch".
std::string_view version();

}  // namespace pullback
