// What nearly every op's file needs.
#pragma once

#include "graph/axes.hpp"
#include "graph/format.hpp"
#include "graph/schema.hpp"
#include "kernels/tiling/axis.hpp"
#include "ops/definitions.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback::ops {

/// The dtype and shape of x, without its contents.
inline Type like(Var x) { return {x.dtype(), x.shape()}; }

/// Whether two extents differ whatever their symbols stand for. Inference refuses only that.
inline bool differ(const Dim& a, const Dim& b) { return is_equal(a, b) == Truth::no; }
bool differ(const Shape& a, const Shape& b);

/// The shape to which two shapes broadcast, or nothing if they certainly do not.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);

/// The shape to which the variables broadcast. Throws if they certainly do not.
Shape broadcast_shapes(std::span<const Var> variables);

/// Whether `from` may broadcast to exactly `to`.
bool may_broadcast_to(const Shape& from, const Shape& to);

/// Throws unless x, which the op calls `name`, has at least that many axes.
void require_min_rank(Var x, std::string_view name, std::int64_t rank);

/// Throws if x, which the op calls `name`, certainly has another shape.
void require_shape(Var x, std::string_view name, const Shape& shape);

/// Throws if x, which the op calls `name`, is present and certainly does not broadcast to the
/// shape.
void require_broadcasts_to(Var x, std::string_view name, const Shape& shape);

/// The extents from `begin` up to `end`.
Shape subshape(const Shape& shape, std::int64_t begin, std::int64_t end);

/// `shape` with one extent replaced.
Shape with_extent(Shape shape, std::int64_t axis, const Dim& extent);

/// The node's op again, on other inputs and with some attributes changed.
Results reapply(const Node& op, const Operands& inputs, const Attrs& changes = {});

/// A concrete shape as a kernel sees it from one axis.
kernels::AroundAxis around_axis(const Shape& shape, std::int64_t axis);

/// Reserves the kernel's scratch.
Kernel with_scratch(Binding& op, kernels::ScratchKernel kernel);

}  // namespace pullback::ops
