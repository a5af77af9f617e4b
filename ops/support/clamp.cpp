#include "ops/support/clamp.hpp"

#include <cmath>

namespace pullback::ops {

std::optional<Epilogue::Bounds> clamp_bounds(const Node& node) {
  if (!is_floating(node.output().dtype())) return {};
  const std::string& op = node.op().name;
  if (op == "relu") return {{0, unbounded.high}};
  if (op != "maximum" && op != "minimum") return {};
  const Var bound = node.input(1);
  if (bound.kind() != VarKind::constant || bound.value().size() != 1) return {};
  const double value = bound.value().item();
  if (std::isnan(value)) return {};
  return op == "maximum" ? Epilogue::Bounds{value, unbounded.high}
                         : Epilogue::Bounds{unbounded.low, value};
}

}  // namespace pullback::ops
