// JSON documents, and reading their parts with errors that say where.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/fail.hpp"

namespace pullback::io {

using Json = nlohmann::json;

/// Parses UTF-8 text. Refuses duplicate keys, and more depth or size than the limits allow. Keeps
/// the sign of -0.
Json parse_json(std::string_view text);

/// Compact text. Throws for a string that is not UTF-8.
std::string dump_json(const Json& value);

/// A JSON string with its quotation marks.
inline std::string quote(std::string_view text) { return dump_json(text); }

/// Throws "expected ..., not ...".
[[noreturn]] void fail_expected(std::string_view expected, const Json& given);

const std::string& read_text(const Json& value);
const Json::array_t& read_list(const Json& value);

/// From a reader of one value, a reader of a list of them.
template <class Read>
auto list_of(Read read) {
  return [read](const Json& value) {
    std::vector<std::decay_t<decltype(read(value))>> items;
    for (const Json& item : read_list(value)) items.push_back(read(item));
    return items;
  };
}

/// A view of an object. A member that is null counts as left out.
class JsonObject {
 public:
  explicit JsonObject(const Json& value);

  const Json::object_t& members() const { return *members_; }
  /// Throws, with the nearest of `keys`, if the object has any other.
  void allow(const std::vector<std::string_view>& keys) const;
  /// The member, or null.
  const Json* find(std::string_view key) const;

  /// What `read` makes of a member that must be there. Errors name the key.
  template <class Read>
  auto get(std::string_view key, const Read& read) const {
    const Json* value = find(key);
    if (value == nullptr) fail("\"{}\" is missing.", key);
    return with_context([&] { return key; }, [&] { return read(*value); });
  }
  /// The same, or none for a member that is left out.
  template <class Read>
  auto find(std::string_view key, const Read& read) const {
    return find(key) != nullptr ? std::optional(get(key, read)) : std::nullopt;
  }

 private:
  const Json::object_t* members_;
};

}  // namespace pullback::io
