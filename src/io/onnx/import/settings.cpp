#include "io/onnx/import/settings.hpp"

#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx {

Var int_list(Graph& graph, const Ints& values) {
  return graph.constant(Tensor::from<std::int64_t>({std::ssize(values)}, values));
}

std::optional<Ints> known_ints(Var list) {
  if (!is_integer(list.dtype())) fail("\"{}\" must hold integers, but is {}.", list.name(), list);
  if (list.kind() == VarKind::constant) return list.value().to_vector<std::int64_t>();
  return element_count(list.shape()) == 0 ? std::optional(Ints()) : std::nullopt;
}

std::optional<double> known_number(Var value) {
  return value.kind() == VarKind::constant ? std::optional(value.value().item()) : std::nullopt;
}

Var widened(Var x) {
  return cast(x, is_floating(x.dtype()) ? promote(x.dtype(), float32) : float64);
}

Var as_scalar(Var value) { return value.rank() == 0 ? value : reshape(value, Shape()); }

Dim to_extent(Var count) { return ops::as_extent(as_scalar(cast(count, int64))); }

Shape to_extents(Var list) {
  if (list.rank() != 1) fail("\"{}\" must be a list, but is {}.", list.name(), list);
  // Exporters join the extents that they compute to known ones, such as the batch.
  const Node joined = list.producer();
  Shape extents;
  for (const Var part : joined.is(op::concat) ? joined.inputs() : std::span<const Var>(&list, 1)) {
    const std::optional<Shape>& known = part.type().contents;
    const Shape own = known ? *known : expand(full(list.graph(), boolean, {}, 0), part).shape();
    extents.insert(extents.end(), own.begin(), own.end());
  }
  return extents;
}

Var from_front(Var axes, std::int64_t rank) {
  return gather(int_list(axes.graph(), all_axes(rank)), axes);
}

Var along_axis(Var x, Var axis, const std::function<Var(Var, std::int64_t)>& apply) {
  axis = as_scalar(axis);
  if (const std::optional<Ints> known = known_ints(axis))
    return apply(x, normalize_axis(known->front(), x));
  // Exchanging the axis with the first is its own inverse.
  const Var chosen = from_front(axis, x.rank());
  const Var places = int_list(x.graph(), all_axes(x.rank()));
  const Var exchange = where(equal(places, 0), chosen, where(equal(places, chosen), 0, places));
  return permute(apply(permute(x, exchange), 0), exchange);
}

}  // namespace pullback::onnx
