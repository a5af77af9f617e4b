#include "lowering/forms/clamp.hpp"

#include <cmath>

#include "graph/op_names.hpp"
#include "ops/kit/literal.hpp"

namespace pullback::ops {

std::optional<Epilogue::Bounds> clamp_bounds(const Node& node) {
  if (!is_floating(node.output().dtype())) return {};
  if (node.is(op::relu)) return {{0, unbounded.high}};
  if (!is_one_of(node, {op::maximum, op::minimum})) return {};
  const std::optional<double> bound = literal_of(node.input(1));
  if (!bound || std::isnan(*bound)) return {};
  return node.is(op::maximum) ? Epilogue::Bounds{*bound, unbounded.high}
                              : Epilogue::Bounds{unbounded.low, *bound};
}

}  // namespace pullback::ops
