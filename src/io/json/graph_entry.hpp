// The items in the sections of a graph file.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "io/json/json.hpp"

namespace pullback::io {

inline constexpr std::array stored_sections = {"parameters", "state", "constants"};

/// An item of a section, and how messages refer to it.
struct Entry {
  std::string_view section;
  std::size_t index;
  const Json* value;

  // `nodes[4] "block1/act"`, as far as the entry is sound.
  std::string label() const {
    const auto found = value->find(section == "nodes" ? "outputs" : "name");
    const Json* name = found == value->end() ? nullptr : &*found;
    if (name != nullptr && name->is_array() && !name->empty()) name = &name->front();
    return fmt::format("{}[{}]{}", section, index,
                       name != nullptr && name->is_string() ? " " + dump_json(*name) : "");
  }

  template <class Read>
  void read(const Read& body) const {
    with_context([&] { return label(); }, [&] { body(JsonObject(*value)); });
  }
};

/// Calls `visit` with each entry of a section and its object. Errors name the entry.
template <class Visit>
void for_each_entry(const JsonObject& graph, std::string_view section, const Visit& visit) {
  const auto items = graph.find(section, [](const Json& list) { return &read_list(list); });
  for (std::size_t i = 0; items && i < (*items)->size(); ++i) {
    const Entry entry{section, i, &(**items)[i]};
    entry.read([&](const JsonObject& object) { visit(entry, object); });
  }
}

/// Calls `visit` with each body of a node. Errors name the attribute.
template <class Visit>
void for_each_body(const JsonObject& node, const Visit& visit) {
  const Json* attrs = node.find("attrs");
  if (attrs == nullptr || !attrs->is_object()) return;
  const JsonObject object(*attrs);
  for (const auto& [name, value] : object.members()) {
    if (value.is_object()) object.get(name, [&](const Json& body) { visit(JsonObject(body)); });
  }
}

/// Whether a stored variable has `"tensor": false`, and so takes nothing from the weights.
inline bool declines_weights(const JsonObject& stored) {
  const Json* tensor = stored.find("tensor");
  return tensor != nullptr && tensor->is_boolean() && !tensor->get<bool>();
}

/// The tensor that a stored variable names by the key "tensor".
inline std::optional<std::string> named_tensor(const JsonObject& stored) {
  return declines_weights(stored) ? std::nullopt : stored.find("tensor", read_text);
}

/// The tensor that it looks for among the weights. A body has names of its own, so it only takes a
/// tensor that it asks for.
inline std::optional<std::string> wanted_tensor(const JsonObject& stored, bool is_in_body) {
  if (stored.find("data") != nullptr || declines_weights(stored)) return {};
  if (is_in_body || stored.find("tensor") != nullptr) return named_tensor(stored);
  return stored.find("name", read_text);
}

}  // namespace pullback::io
