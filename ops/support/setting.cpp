#include "ops/support/setting.hpp"

#include <algorithm>

#include "ops/support/op.hpp"

namespace pullback::ops {

std::optional<Shape> setting_dims(const Node& op, std::string_view name) {
  const auto& specs = op.op().inputs;
  const Var list = op.input(
      static_cast<std::size_t>(std::ranges::find(specs, name, &InputSpec::name) - specs.begin()));
  if (bool(list) == op.has(name)) {
    fail("give {} either as an attribute or as an input{}.", name, list ? ", not both" : "");
  }
  if (!list) {
    const auto* integers = std::get_if<Ints>(&op.attr(name).value());
    return integers != nullptr ? to_shape(*integers) : op.dims(name);
  }
  if (!is_integer(list.dtype()) || list.rank() != 1) {
    fail("{} must be a list of integers, not {}.", name, list);
  }
  if (list.kind() == VarKind::constant) return to_shape(list.value().to_vector<std::int64_t>());
  return list.type().contents;
}

std::optional<Ints> setting_ints(const Node& op, std::string_view name) {
  const std::optional<Shape> dims = setting_dims(op, name);
  if (!dims || !std::ranges::all_of(*dims, &Dim::is_constant)) return {};
  return to_ints(*dims);
}

Results inline_settings(const Node& op) {
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  Attrs changes;
  for (const AttrSpec& attr : op.op().attrs) {
    for (std::size_t i = 0; i < std::min(inputs.size(), op.op().inputs.size()); ++i) {
      if (!inputs[i] || op.op().inputs[i].name != attr.name) continue;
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
