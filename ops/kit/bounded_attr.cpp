#include "ops/kit/bounded_attr.hpp"

#include "core/fail.hpp"

namespace pullback::ops {

double probability_attr(const Node& op, std::string_view name) {
  const double value = op.number(name);
  if (!(value >= 0 && value <= 1)) fail("{} must be from 0 to 1, but is {}.", name, value);
  return value;
}

double non_negative_attr(const Node& op, std::string_view name) {
  const double value = op.number(name);
  if (!(value >= 0)) fail("{} must not be negative, but is {}.", name, value);
  return value;
}

double positive_attr(const Node& op, std::string_view name) {
  const double value = op.number(name);
  if (!(value > 0)) fail("{} must be positive, but is {}.", name, value);
  return value;
}

std::int64_t count_attr(const Node& op, std::string_view name) {
  const std::int64_t value = op.integer(name);
  if (value < 1) fail("{} must be at least 1, but is {}.", name, value);
  return value;
}

}  // namespace pullback::ops
