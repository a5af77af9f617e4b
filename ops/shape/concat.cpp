#include <algorithm>

#include "kernels/movement/join_rows.hpp"
#include "ops/kit/contents.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var concat(const std::vector<Var>& parts, Axis axis) {
  return apply_op("concat", parts, {{"axis", axis.index}});
}

namespace ops::concat_op {
namespace {

std::optional<Shape> joined_contents(const Node& op, const Shape& shape) {
  if (!may_have_contents(shape) ||
      !std::ranges::all_of(op.inputs(), [](Var part) { return shaped_contents(part).has_value(); }))
    return {};
  const std::int64_t outer = around_axis(shape, op.axis()).outer;
  Shape contents;
  for (std::int64_t block = 0; block < outer; ++block) {
    for (const Var part : op.inputs()) {
      const Shape& known = *part.type().contents;
      const std::int64_t run = std::ssize(known) / outer;
      contents.insert(contents.end(), known.begin() + block * run,
                      known.begin() + (block + 1) * run);
    }
  }
  return contents;
}

Types infer(const Inference& op) {
  if (op.inputs().empty()) fail("there must be at least one part.");
  const std::int64_t axis = op.axis();
  Shape shape = with_extent(op.input().shape(), axis, 0);
  Dim total = 0;
  for (const Var part : op.inputs()) {
    if (part.rank() != std::ssize(shape) || differ(with_extent(part.shape(), axis, 0), shape)) {
      fail("the parts {} and {} may differ in axis {} only.", op.input(), part, axis);
    }
    for (std::int64_t other = 0; other < part.rank(); ++other) {
      if (!shape[other].is_constant() && part.dim(other).is_constant())
        shape[other] = part.dim(other);
    }
    total = total + part.dim(axis);
  }
  shape[axis] = total;
  return {{op.input().dtype(), shape, joined_contents(op, shape)}};
}

Gradients vjp(const Backward& op) {
  Shape sizes;
  for (const Var part : op.inputs()) sizes.push_back(part.dim(op.axis()));
  return split(op.grad(), {.sizes = sizes, .axis = op.axis()});
}

Kernel kernel(Binding& op) {
  // Short rows are joined a block at a time, or each part would pull the result through the cache.
  constexpr std::int64_t short_row = 1024;
  const kernels::AroundAxis whole = around_axis(op.output().shape(), op.axis());
  if (whole.extent * whole.inner <= short_row) {
    Ints widths;
    for (const Var part : op.inputs()) widths.push_back(part.dim(op.axis()).value() * whole.inner);
    return kernels::join_rows_kernel(whole.outer, widths, size_of(op.output().dtype()));
  }
  kernels::View target = kernels::dense_view(op.output_shape());
  std::vector<kernels::Copy> copies;
  for (const Var part : op.inputs()) {
    const Ints shape = to_ints(part.shape());
    copies.push_back(
        kernels::strided_copy(shape, kernels::dense_view(shape), target, size_of(part.dtype())));
    target.offset += shape[op.axis()] * target.strides[op.axis()];
  }
  return [copies = std::move(copies)](const Buffers& buffers) {
    for (std::size_t i = 0; i < copies.size(); ++i)
      copies[i](buffers.inputs[i], buffers.outputs[0]);
  };
}

Results simplify(const Rewrite& op) {
  return op.inputs().size() == 1 ? Results{op.input()} : Results();
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3}), make.floats({1, 3})}},
      {{make.floats({2, 1, 3}), make.floats({2, 0, 3}), make.floats({2, 2, 3})}, {{"axis", -2}}},
      {{make.integers({2, 2}, -9, 9), make.integers({2, 1}, 0, 9, int8)}, {{"axis", 1}}},
      {{make.floats({0, 2}), make.floats({0, 1})}, {{"axis", 1}}},
      {{make.floats({3})}},
      {{make.floats({2, 3}), make.floats({2, 2})}, {}, "may differ in axis 0 only"},
      {{make.floats({}), make.floats({})}, {}, "has no axes"},
      {{}, {}, "at least one part"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "concat",
      .summary = "The parts joined along an axis.",
      .inputs = {{"parts", Role::value, Arity::variadic}},
      .attrs = {{"axis", AttrType::integer, 0}},
      .traits = {.halves = true, .routing = true},
      .axes = {Carried::unnamed, {"axis"}},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .simplify = simplify,
      .samples = samples,
  };
}

}  // namespace ops::concat_op
}  // namespace pullback
