// Reading the fields of one protobuf message.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <utility>

#include "core/fail.hpp"
#include "io/onnx/fields.hpp"
#include "pullback/dim.hpp"

namespace pullback::onnx {

/// A cursor that checks wire types, which protozero only asserts, and skips the fields that are not
/// read. Bytes that are cut short or malformed throw protozero::exception.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, if there is one.
  bool next() {
    if (is_unread_) reader_.skip();
    is_unread_ = reader_.next();
    return is_unread_;
  }
  bool is(field::Number number) const { return is_unread_ && reader_.tag() == number; }

  std::int64_t integer() { return take(WireType::varint).get_int64(); }
  float number() { return take(WireType::fixed32).get_float(); }
  /// A string, or a message within this one.
  std::string_view bytes() {
    const protozero::data_view view = take(WireType::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  /// Appends the items of a repeated field, packed or not.
  void append_integers(Ints& list) {
    if (!is_packed()) return list.push_back(integer());
    for (const std::int64_t item : take(WireType::length_delimited).get_packed_int64())
      list.push_back(item);
  }
  template <std::floating_point T, class Item>
  void append_numbers(std::vector<Item>& list) {
    const auto append = [&](const auto& items) {
      list.insert(list.end(), items.begin(), items.end());
    };
    if constexpr (std::same_as<T, float>) {
      is_packed() ? append(take(WireType::length_delimited).get_packed_float())
                  : list.push_back(number());
    } else {
      is_packed() ? append(take(WireType::length_delimited).get_packed_double())
                  : list.push_back(take(WireType::fixed64).get_double());
    }
  }

 private:
  using WireType = protozero::pbf_wire_type;

  bool is_packed() const { return reader_.wire_type() == WireType::length_delimited; }

  protozero::pbf_reader& take(WireType type) {
    if (reader_.wire_type() != type) {
      fail("this is not an ONNX model, or it is damaged: field {} has the wrong encoding.",
           reader_.tag());
    }
    is_unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

/// The key and the value of a StringStringEntryProto.
inline std::pair<std::string_view, std::string_view> read_entry(std::string_view bytes) {
  std::pair<std::string_view, std::string_view> entry;
  for (Message message(bytes); message.next();) {
    if (message.is(field::entry::key)) entry.first = message.bytes();
    if (message.is(field::entry::value)) entry.second = message.bytes();
  }
  return entry;
}

}  // namespace pullback::onnx
