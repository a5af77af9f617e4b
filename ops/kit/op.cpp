#include "ops/kit/op.hpp"

#include <algorithm>

namespace pullback::ops {

bool differ(const Shape& a, const Shape& b) {
  return !std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return !differ(x, y); });
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape result = a;
  auto extent = result.end() - std::ssize(b);
  for (const Dim& other : b) {
    if (differ(*extent, other) && differ(*extent, 1) && differ(other, 1)) return {};
    *extent = broadcast(*extent, other);
    ++extent;
  }
  return result;
}

Shape broadcast_shapes(std::span<const Var> variables) {
  std::optional<Shape> shape = Shape();
  for (const Var variable : variables) {
    if (shape && variable.exists()) shape = broadcast_shapes(*shape, variable.shape());
  }
  if (shape) return *shape;
  std::vector<std::string> types;
  for (const Var variable : variables) {
    if (variable.exists()) types.push_back(to_string(variable.type()));
  }
  fail("{} do not broadcast. Counting from the last axis, extents must be equal or 1.",
       list_in_words(types, "and"));
}

bool may_broadcast_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](const Dim& a, const Dim& b) { return !differ(a, b) || !differ(a, 1); });
}

void require_min_rank(Var x, std::string_view name, std::int64_t rank) {
  if (x.rank() < rank) fail("{} is {}, but needs a rank of at least {}.", name, x, rank);
}

void require_shape(Var x, std::string_view name, const Shape& shape) {
  if (differ(x.shape(), shape)) fail("{} is {}, but must have shape {}.", name, x, shape);
}

void require_broadcasts_to(Var x, std::string_view name, const Shape& shape) {
  if (x.exists() && !may_broadcast_to(x.shape(), shape))
    fail("{} is {}, which does not broadcast to {}.", name, x, shape);
}

Shape subshape(const Shape& shape, std::int64_t begin, std::int64_t end) {
  return {shape.begin() + begin, shape.begin() + end};
}

Shape with_extent(Shape shape, std::int64_t axis, const Dim& extent) {
  shape[axis] = extent;
  return shape;
}

Results reapply(const Node& op, const Operands& inputs, const Attrs& changes) {
  Attrs attrs = op.attrs();
  for (const auto& [name, value] : changes) attrs[attr_index(op.op().attrs, name)].second = value;
  return op.graph().apply(op.op().name, inputs, attrs, op.outputs().size());
}

kernels::AroundAxis around_axis(const Shape& shape, std::int64_t axis) {
  return {element_count(subshape(shape, 0, axis)).value(), shape[axis].value(),
          element_count(subshape(shape, axis + 1, std::ssize(shape))).value()};
}

Kernel with_scratch(Binding& op, kernels::ScratchKernel kernel) {
  op.reserve_scratch(kernel.scratch_bytes);
  return std::move(kernel.run);
}

}  // namespace pullback::ops
