// Text for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pullback/train.hpp"

namespace pullback::cli {

/// Prints a line, made `printable`, to standard error. A failure to do so is no error.
void note(std::string_view text);

/// Prints aligned columns, made `printable`, to standard output. The first row is the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);

/// "1,234,567".
std::string with_commas(std::int64_t number);

/// "loss 0.3012" and, for a classifier, "accuracy 89.0%".
std::vector<std::string> describe(const Evaluation& evaluation);

}  // namespace pullback::cli
