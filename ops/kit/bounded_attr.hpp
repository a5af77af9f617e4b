// Numeric attributes with a range. Each function returns the value, or throws if it is outside.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

double probability_attr(const Node& op, std::string_view name);
double non_negative_attr(const Node& op, std::string_view name);
double positive_attr(const Node& op, std::string_view name);
/// An integer of at least 1.
std::int64_t count_attr(const Node& op, std::string_view name);

}  // namespace pullback::ops
