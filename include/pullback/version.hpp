// Which Pullback this is.
#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace pullback {

/// The version of the library that the program runs with: "major.minor.patch".
std::string_view version();

}  // namespace pullback
#pragma GCC visibility pop
