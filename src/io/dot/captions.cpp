#include "io/dot/captions.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/schema.hpp"
#include "graph/symbols.hpp"

namespace pullback::dot {
namespace {

// The items with commas between them, in lines that keep a box about as wide as an edge's label.
std::vector<Line> wrapped(const std::vector<std::string>& items) {
  constexpr std::size_t width = 26;
  std::vector<Line> lines;
  for (const std::string& item : items) {
    if (!lines.empty()) lines.back().text += ",";
    if (lines.empty() || lines.back().text.size() + item.size() >= width) {
      lines.push_back({Line::Kind::detail, item});
    } else {
      lines.back().text += " " + item;
    }
  }
  return lines;
}

// One number serves for all axes of a window, though ONNX spells each of them out.
Attr abbreviated(const std::string& name, const Attr& value) {
  const auto* list = std::get_if<Shape>(&value.value());
  const bool is_of_window = name == "strides" || name == "dilations" || name == "pads";
  const bool is_uniform = list != nullptr && !list->empty() &&
                          std::ranges::count(*list, list->front()) == std::ssize(*list);
  return is_of_window && is_uniform ? Attr(list->front()) : value;
}

std::string attribute_text(const Attr& value, const Bindings& dims) {
  if (const auto* text = std::get_if<std::string>(&value.value())) return *text;
  if (const auto* number = std::get_if<double>(&value.value())) return fmt::format("{:g}", *number);
  if (const auto* dim = std::get_if<Dim>(&value.value())) return to_string(dim->substitute(dims));
  if (const auto* shape = std::get_if<Shape>(&value.value()))
    return to_string(substitute(*shape, dims));
  return to_string(value);
}

// "704", "31.4 k", "11.7 M".
std::string rounded_count(std::int64_t count) {
  const auto number = static_cast<double>(count);
  if (count < 10'000) return std::to_string(count);
  if (count < 999'500) return fmt::format("{:.3g} k", number / 1e3);
  return fmt::format("{:.1f} M", number / 1e6);
}

}  // namespace

bool is_stored(Var variable) {
  return variable.exists() && variable.kind() != VarKind::input &&
         variable.kind() != VarKind::result;
}

Line stored_line(Var variable, const Path& scope, std::string_view role) {
  const ScopedName split = split_stored_name(variable.name());
  const bool is_local =
      !scope.empty() && !split.scope.empty() && scope.back() == split.scope.back();
  std::string name = is_local ? split.leaf : variable.name();
  if (variable.kind() != VarKind::constant) {
    return {variable.kind() == VarKind::parameter ? Line::Kind::parameter : Line::Kind::state,
            fmt::format("{} {}", name, variable.shape())};
  }
  if (has_generated_name(variable) && !role.empty()) name = role;
  if (variable.rank() > 1 || variable.value().size() > 4) {
    return {Line::Kind::constant, fmt::format("{} {}", name, variable.shape())};
  }
  const std::string elements =
      to_string(variable.value()).substr(to_string(variable.type()).size() + 1);
  return {Line::Kind::constant, fmt::format("{} = {}", name, elements)};
}

std::vector<Line> operand_lines(const Node& node, const Path& scope, const Bindings& dims) {
  std::vector<std::string> attributes;
  for (const AttrSpec& spec : node.op().attrs) {
    const Attr value = abbreviated(spec.name, node.attr(spec.name));
    const Attr usual = conform(spec, spec.default_value.value_or(Attr()));
    if (spec.type == AttrType::graph || value == abbreviated(spec.name, usual)) continue;
    // A gradient's flags only tell apart the forms in which it is computed.
    if (spec.type == AttrType::flag && node.op().name.ends_with("_backward")) continue;
    attributes.push_back(value == Attr(true) ? spec.name
                                             : spec.name + " " + attribute_text(value, dims));
  }
  std::vector<Line> lines = wrapped(attributes);
  constexpr std::ptrdiff_t most_stored = 8;
  const std::ptrdiff_t stored = std::ranges::count_if(node.inputs(), is_stored);
  std::ptrdiff_t shown = 0;
  for (std::size_t i = 0; i < node.inputs().size() && shown < most_stored; ++i) {
    if (!is_stored(node.input(i))) continue;
    lines.push_back(stored_line(node.input(i), scope, input_spec(node.op(), i).name));
    ++shown;
  }
  if (shown < stored)
    lines.push_back({Line::Kind::detail, fmt::format("and {} more", stored - shown)});
  return lines;
}

std::vector<Line> contents_lines(std::span<const Node> nodes) {
  constexpr std::size_t most_listed = 5;
  std::vector<std::string> ops;
  std::unordered_set<Var> parameters;
  std::int64_t elements = 0;
  for (const Node& node : nodes) {
    ops.push_back(node.op().name);
    if (is_gradient_node(node)) continue;
    for (const Var input : node.inputs()) {
      if (input.exists() && input.kind() == VarKind::parameter && parameters.insert(input).second)
        elements += input.value().size();
    }
  }
  std::vector<Line> lines =
      wrapped(ops.size() > most_listed ? std::vector{fmt::format("{} ops", ops.size())} : ops);
  if (elements > 0) {
    lines.push_back({Line::Kind::parameter, fmt::format("{} parameter{}", rounded_count(elements),
                                                        elements == 1 ? "" : "s")});
  }
  return lines;
}

}  // namespace pullback::dot
