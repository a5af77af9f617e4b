// What a graph file says about a model and its variables, beside what they compute.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/notes.hpp"
#include "io/json/json.hpp"

namespace pullback::io {

/// An object whose members are text.
Metadata read_metadata(const Json& value);
/// The members of that object, each as `"key": "text"`.
std::vector<std::string> metadata_members(const Metadata& metadata);

/// The notes among the members of a variable's object.
Notes read_notes(const JsonObject& object);
/// Those members, for the notes that the variable has.
std::vector<std::string> notes_members(Var variable);

}  // namespace pullback::io
