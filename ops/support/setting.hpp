// Lists of integers that an op takes either as an attribute or as a setting input of the same name.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The items of the list, or nothing while they depend on a value. Throws unless it is given in
/// exactly one way.
std::optional<Shape> setting_dims(const Node& op, std::string_view name);

/// The same, if all items are numbers.
std::optional<Ints> setting_ints(const Node& op, std::string_view name);

/// The rule that turns the setting inputs that are known into attributes.
Results inline_settings(const Node& op);

/// `rank` fresh symbols.
Shape fresh_shape(const Inference& op, std::int64_t rank);

}  // namespace pullback::ops
