// The items in the sections of a graph file.
#pragma once

#include <array>

#include "io/json.hpp"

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

}  // namespace pullback::io
