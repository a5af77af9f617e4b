// --limit NAME=N, over the library's Limits.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "pullback/error.hpp"

namespace pullback::cli {

/// The limits are in force once the arguments have been parsed.
void add_limits(CLI::App& app);

/// The message, and how to raise the limit if it names one.
std::string with_hint(const LimitError& error);

}  // namespace pullback::cli
