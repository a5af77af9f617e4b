// Lets fmt print types and attributes. A variable prints as its type.
#pragma once

#include "core/fail.hpp"
#include "core/format.hpp"
#include "pullback/graph.hpp"

template <>
struct fmt::formatter<pullback::Type> : pullback::TextFormatter {};
template <>
struct fmt::formatter<pullback::Attr> : pullback::TextFormatter {};
template <>
struct fmt::formatter<pullback::VarKind> : pullback::TextFormatter {};
template <>
struct fmt::formatter<pullback::Var> : pullback::TextFormatter {
  auto format(const pullback::Var& variable, fmt::format_context& context) const {
    return TextFormatter::format(variable.type(), context);
  }
};
