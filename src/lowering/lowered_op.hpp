// Lowered ops exist only inside plans. They are not registered, so no graph that a user holds or
// saves has one. They need no gradient, and carry a C++ struct in place of attributes.
#pragma once

#include "graph/build.hpp"

namespace pullback::ops {

template <class T>
struct TypedPayload final : detail::Payload {
  explicit TypedPayload(T given) : value(std::move(given)) {}
  bool equals(const Payload& other) const override {
    return value == static_cast<const TypedPayload&>(other).value;
  }
  T value;
};

/// Adds a node of such an op to the graph of the first operand, which must be a variable. The
/// definition must outlive the graph.
inline Results apply_lowered(const OpDef& op, const Operands& inputs,
                             std::shared_ptr<const detail::Payload> payload = nullptr) {
  return apply_with_symbols(Access::variable(inputs.front()).graph(), op, inputs, {}, 0, {},
                            std::move(payload));
}

/// All nodes of one op carry the same type.
template <std::equality_comparable T>
std::shared_ptr<const detail::Payload> as_payload(T value) {
  return std::make_shared<const TypedPayload<T>>(std::move(value));
}

template <class T>
const T& payload_of(const Node& node) {
  return static_cast<const TypedPayload<T>&>(*Access::data(node).payload).value;
}

}  // namespace pullback::ops
