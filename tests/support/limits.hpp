// Testing the limits.
#pragma once

#include <string>

#include "pullback/error.hpp"
#include "pullback/limits.hpp"

namespace pullback::testing {

/// Other limits, for as long as it lives.
struct WithLimits {
  explicit WithLimits(const Limits& wanted) { set_limits(wanted); }
  ~WithLimits() { set_limits({}); }
};

/// The message of the LimitError that `body` throws.
template <class Body>
std::string refusal(const Body& body) {
  try {
    body();
  } catch (const LimitError& error) {
    return error.what();
  }
  return "no LimitError";
}

}  // namespace pullback::testing
