#include "ops/kit/setting.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "graph/frozen.hpp"
#include "graph/index.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

Var setting_input(const Node& op, std::string_view name) {
  const auto& specs = op.op().inputs;
  return op.input(
      static_cast<std::size_t>(std::ranges::find(specs, name, &InputSpec::name) - specs.begin()));
}

// None if the attribute is given instead.
Var required_setting_input(const Node& op, std::string_view name) {
  const Var input = setting_input(op, name);
  if (input.exists() == op.has(name)) {
    fail("give {} either as an attribute or as an input{}.", name,
         input.exists() ? ", not both" : "");
  }
  return input;
}

Dim nonnegative_extent(Dim extent, std::string_view name) {
  if (is_less(extent, 0) == Truth::yes) fail("{} is {}, but must not be negative.", name, extent);
  return extent;
}

// The shape of a broadcast that nothing reads, so that only its symbols remain.
Shape extents_of(Var list) { return expand(full(list.graph(), boolean, {}, 0), list).shape(); }

}  // namespace

bool has_setting(const Node& op, std::string_view name) {
  return op.has(name) || setting_input(op, name).exists();
}

std::optional<Shape> setting_dims(const Node& op, std::string_view name) {
  const Var list = required_setting_input(op, name);
  if (!list.exists()) {
    const auto* integers = std::get_if<Ints>(&op.attr(name).value());
    return integers != nullptr ? to_shape(*integers) : op.dims(name);
  }
  if (!is_integer(list.dtype()) || list.rank() != 1) {
    fail("{} must be a list of integers, not {}.", name, list);
  }
  if (is_fixed(list)) return to_shape(as_indices(list.value()));
  return list.type().contents;
}

std::optional<Ints> setting_ints(const Node& op, std::string_view name) {
  const std::optional<Shape> dims = setting_dims(op, name);
  if (!dims || !is_concrete(*dims)) return {};
  return to_ints(*dims);
}

std::int64_t setting_length(const Node& op, std::string_view name) {
  const std::optional<Shape> dims = setting_dims(op, name);
  const std::int64_t length = dims ? std::ssize(*dims) : setting_input(op, name).dim(0).value();
  // No list has more than two entries for an axis.
  if (length / 2 > limits().rank) check_rank(length);
  return length;
}

Shape setting_extents(const Node& op, std::string_view name) {
  const std::optional<Shape> dims = setting_dims(op, name);
  if (!dims) return extents_of(setting_input(op, name));
  for (const Dim& dim : *dims) {
    if (is_less(dim, 0) == Truth::yes) fail("{} is {}, but must not be negative.", name, *dims);
  }
  return *dims;
}

Dim setting_extent(const Node& op, std::string_view name) {
  const Var input = required_setting_input(op, name);
  if (input.exists() && (!is_integer(input.dtype()) || differ(element_count(input.shape()), 1))) {
    fail("{} must be one integer, not {}.", name, input);
  }
  return input.exists() ? as_extent(input, name) : nonnegative_extent(op.dim(name), name);
}

Dim as_extent(Var count, std::string_view name) {
  const std::optional<Shape>& known = count.type().contents;
  return known ? nonnegative_extent(known->front(), name) : extents_of(reshape(count, {1})).front();
}

std::optional<Ints> setting_axes(const Node& op, std::int64_t count) {
  const std::optional<Ints> axes =
      has_setting(op, "axes") ? setting_ints(op, "axes") : all_axes(count);
  return axes ? std::optional(normalize_axes(*axes, op.input())) : std::nullopt;
}

Results inline_settings(const Node& op) {
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  Attrs changes;
  for (const AttrSpec& attr : op.op().attrs) {
    for (std::size_t i = 0; i < std::min(inputs.size(), op.op().inputs.size()); ++i) {
      if (!inputs[i].exists() || op.op().inputs[i].name != attr.name) continue;
      const Attr value = attr.type == AttrType::dims ? Attr(setting_dims(op, attr.name))
                                                     : Attr(setting_ints(op, attr.name));
      if (value.is_absent()) continue;
      changes.emplace_back(attr.name, value);
      inputs[i] = {};
    }
  }
  return changes.empty() ? Results() : reapply(op, inputs, changes);
}

Shape fresh_shape(const Inference& op, std::int64_t rank) {
  Shape shape(rank);
  for (Dim& dim : shape) dim = op.fresh_dim();
  return shape;
}

}  // namespace pullback::ops
