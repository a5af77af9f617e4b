#include "io/json/json_notes.hpp"

#include "io/json/json_data.hpp"

namespace pullback::io {
namespace {

// ONNX files carry any bytes as text, and a stray one in a licence must not keep a trained model
// from being saved. It becomes U+FFFD.
std::string quote_prose(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Metadata read_metadata(const Json& value) {
  Metadata metadata;
  const JsonObject object(value);
  for (const auto& [key, text] : object.members()) {
    if (!text.is_null()) metadata[key] = object.get(key, read_text);
  }
  return metadata;
}

std::vector<std::string> metadata_members(const Metadata& metadata) {
  // Keys that differ only in stray bytes must not be written twice.
  Metadata quoted;
  for (const auto& [key, text] : metadata) quoted.emplace(quote_prose(key), quote_prose(text));
  std::vector<std::string> members;
  for (const auto& [key, text] : quoted) members.push_back(key + ": " + text);
  return members;
}

Notes read_notes(const JsonObject& object) {
  return {.doc = object.find("doc", read_text).value_or(""),
          .is_optional_input = object.find("optional_input", read_number<bool>).value_or(false),
          .untrainable = object.find("untrainable", read_text).value_or("")};
}

std::vector<std::string> notes_members(Var variable) {
  const Notes& notes = notes_of(variable);
  const bool is_stored = variable.kind() != VarKind::input && variable.kind() != VarKind::result;
  std::vector<std::string> members;
  if (!notes.doc.empty()) members.push_back(R"("doc": )" + quote_prose(notes.doc));
  if (notes.is_optional_input && is_stored) members.emplace_back(R"("optional_input": true)");
  if (!notes.untrainable.empty())
    members.push_back(R"("untrainable": )" + quote_prose(notes.untrainable));
  return members;
}

}  // namespace pullback::io
