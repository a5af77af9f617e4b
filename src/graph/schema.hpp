// Checking attributes against a schema.
#pragma once

#include <span>

#include "pullback/attr.hpp"

namespace pullback {

/// The position of an attribute in the schema. Throws, with the nearest name, if it has none.
std::size_t attr_index(std::span<const AttrSpec> schema, std::string_view name);

/// The value in the type of its spec.
Attr conform(const AttrSpec& spec, const Attr& value);

/// One value per line of the schema, conformed, with defaults filled in.
std::vector<Attr> resolve_attrs(std::span<const AttrSpec> schema, const Attrs& given);

/// The position of a conformed text value among its spec's choices.
std::size_t choice_position(const AttrSpec& spec, const Attr& value);

/// "an integer", "a list of numbers", ...
std::string_view describe(AttrType type);

/// The attribute `layout`, NCHW by default.
AttrSpec layout_attr();

}  // namespace pullback
