#include "graph/structural_hash.hpp"
#include <algorithm>
#include <functional>
#include <string_view>

namespace pullback {

namespace {

// Bodies and symbolic extents count for nothing, and are told apart when they are compared.
template <class T>
std::size_t value_hash(const T& value) {
  if constexpr (std::is_same_v<T, Dim>) {
    return value.is_constant() ? value_hash(value.value()) : 0;
  } else if constexpr (std::is_same_v<T, Subgraph> || std::is_same_v<T, Attr::Choice>) {
    return 0;
  } else if constexpr (std::ranges::range<T> && !std::is_same_v<T, std::string>) {
    std::size_t hash = value.size();
    for (const auto& item : value) hash = mixed(hash, value_hash(item));
    return hash;
  } else {
    return std::hash<T>()(value);
  }
}

}  // namespace

std::size_t hash_of(const Tensor& value) {
  constexpr std::size_t hashed_bytes = 512;
  return std::hash<std::string_view>()(
      {static_cast<const char*>(value.data()), std::min(value.byte_size(), hashed_bytes)});
}

std::size_t hash_of(const Type& type) {
  return mixed(mixed(value_hash(type.shape), type.contents ? value_hash(*type.contents) : 0),
               static_cast<std::size_t>(type.dtype));
}

std::size_t operation_hash(const detail::NodeData& node) {
  std::size_t hash = std::hash<const OpDef*>()(node.op);
  for (const Attr& attr : node.attrs)
    hash =
        mixed(hash, std::visit([](const auto& value) { return value_hash(value); }, attr.value()));
  return hash;
}

bool same_operation(const detail::NodeData& a, const detail::NodeData& b) {
  return a.op == b.op && a.outputs.size() == b.outputs.size() && a.attrs == b.attrs &&
         (a.payload == b.payload || a.payload->equals(*b.payload));
}

}  // namespace pullback
