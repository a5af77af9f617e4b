// Lists of integers that an op takes either as an attribute or as a setting input of the same name.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Whether an optional setting is there, in either way.
bool has_setting(const Node& op, std::string_view name);

/// The items of the list, or nothing while they depend on a value. Throws unless it is given in
/// exactly one way.
std::optional<Shape> setting_dims(const Node& op, std::string_view name);

/// The same, if all items are numbers.
std::optional<Ints> setting_ints(const Node& op, std::string_view name);

/// The length of the list, which is known even if its items are not.
std::int64_t setting_length(const Node& op, std::string_view name);

/// For expansions: a list of extents, with a new symbol for each that depends on a value.
Shape setting_extents(const Node& op, std::string_view name);

/// The same for a setting that is one extent: a `dim` attribute, or a variable with one element.
Dim setting_extent(const Node& op, std::string_view name);

/// For expansions: the value of an integer variable with one element, as an extent.
Dim as_extent(Var count, std::string_view name = "a count");

/// The setting `axes` of the first input, normalised; if it is not given, the `count` leading axes.
std::optional<Ints> setting_axes(const Node& op, std::int64_t count);

/// The rule that turns the setting inputs that are known into attributes.
Results inline_settings(const Node& op);

/// `rank` fresh symbols.
Shape fresh_shape(const Inference& op, std::int64_t rank);

}  // namespace pullback::ops
