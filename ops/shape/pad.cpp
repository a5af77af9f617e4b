#include <algorithm>

#include "graph/frozen.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "ops/shape/shared/padding.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var pad(Var x, const Shape& pads, const PadOptions& options) {
  return apply_op("pad", {x, Var(), options.fill},
                  {{"pads", pads},
                   {"axes", options.axes.list},
                   {"mode", options.mode},
                   {"value", options.value}});
}

namespace ops::pad_op {
namespace {

bool is_constant_mode(const Node& op) { return op.choice<PadMode>("mode") == PadMode::constant; }

Types infer(const Inference& op) {
  if (op.input(2).exists() && differ(element_count(op.input(2).shape()), 1)) {
    fail("fill must be one element, not {}.", op.input(2));
  }
  Shape shape;
  for (const std::optional<AxisPads>& pads : axis_pads(op)) {
    shape.push_back(pads ? padded_extent(op, op.input().shape(), std::ssize(shape), *pads)
                         : op.fresh_dim());
  }
  return {{op.input().dtype(), shape}};
}

// The node's padding of another tensor, with zeros.
Var zero_padded(const Node& op, Var x) {
  return reapply(op, {x, op.input(1), Var(), op.input(3)}, {{"value", 0}})[0];
}

// Where the result has elements of x.
Var interior(const Node& op) {
  return zero_padded(op, full(op.graph(), boolean, op.input().shape(), 1));
}

Gradients vjp(const Backward& op) {
  const Var dx = apply_op("pad_backward", {op.grad(), op.input(1), op.input(3)},
                          {{"pads", op.attr("pads")},
                           {"axes", op.attr("axes")},
                           {"mode", op.attr("mode")},
                           {"shape", op.input().shape()}});
  if (!op.needs(2)) return {dx};
  return {dx, Var(), reshape(sum(where(interior(op), 0, op.grad())), op.input(2).shape())};
}

Tangents jvp(const Forward& op) {
  const Var dx = op.tangent(0).exists() ? op.tangent(0) : zeros_like(op.input());
  return reapply(op, {dx, op.input(1), op.tangent(2), op.input(3)}, {{"value", 0}});
}

// The node without its input `fill`, which is selected afterwards.
Results with_fill_apart(const Node& op) {
  const Var padded = zero_padded(op, op.input());
  return {is_constant_mode(op) ? where(interior(op), padded, reshape(op.input(2), Shape()))
                               : padded};
}

Results vmap(const Batching& op) {
  return op.is_mapped(2) ? op.map(with_fill_apart(op)) : Results();
}

Results lower(const Node& op) {
  Var x = op.input();
  if (is_constant_mode(op)) return op.input(2).exists() ? with_fill_apart(op) : Results();
  // Inner axes go first, while there are fewer rows to gather element by element.
  const std::vector<std::optional<AxisPads>> all = axis_pads(op);
  for (std::int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    const AxisPads& pads = *all[axis];
    if (pads.before == 0 && pads.after == 0) continue;
    x = gather(x, pad_sources(op, pads, x.dim(axis).value()), axis);
  }
  return {x};
}

// Each axis in turn cuts its two borders off the box that is still unwritten. The rest is x.
Kernel kernel(Binding& op) {
  const Tensor value = Tensor::full(op.input().dtype(), {}, op.number("value"));
  const Ints shape = op.input_shape();
  Ints box = op.output_shape();
  kernels::View source = kernels::dense_view(shape);
  kernels::View target = kernels::dense_view(box);
  std::vector<std::function<void(void*)>> borders;
  std::size_t axis = 0;
  for (const std::optional<AxisPads>& pads : axis_pads(op)) {
    const std::int64_t before = pads->before.value();
    const std::int64_t extent = box[axis];
    const std::int64_t begin = std::clamp<std::int64_t>(before, 0, extent);
    const std::int64_t end = std::clamp(before + shape[axis], begin, extent);
    for (const auto& [from, to] :
         {std::pair<std::int64_t, std::int64_t>(0, begin), {end, extent}}) {
      box[axis] = to - from;
      if (to > from)
        borders.push_back(
            fill_view(box, {target.offset + from * target.strides[axis], target.strides}, value));
    }
    box[axis] = end - begin;
    if (end > begin) source.offset += (begin - before) * source.strides[axis];
    target.offset += begin * target.strides[axis];
    ++axis;
  }
  return [borders, copy = kernels::strided_copy(box, source, target, size_of(value.dtype()))](
             const Buffers& buffers) {
    copy(buffers.inputs[0], buffers.outputs[0]);
    for (const auto& fill : borders) fill(buffers.outputs[0]);
  };
}

Results simplify(const Rewrite& op) {
  if (op.input(1).exists() || op.input(3).exists()) return inline_settings(op);
  if (const Var fill = op.input(2); fill.exists() && is_fixed(fill) && size_of(fill.dtype()) <= 4) {
    return reapply(op, {op.input()}, {{"value", fill.value().item()}});
  }
  if (std::ranges::all_of(op.dims("pads"), [](const Dim& amount) { return amount == 0; }))
    return {op.input()};
  return {};
}

Samples samples(Sampler& make) {
  const auto list = Sampler::list;
  return {
      {{make.floats({2, 3})}, {{"pads", Ints{1, 0, 2, 1}}, {"value", 1.5}}},
      {{make.floats({3, 4})}, {{"pads", Ints{-1, 2, 1, -3}}}},
      {{make.floats({2})}, {{"pads", Ints{-3, 4}}}},
      {{make.floats({2, 3}), list({2, 1}), make.floats({}), list({-1})}},
      {{make.floats({2, 3})}, {{"pads", Ints{1, 5, 0, 2}}, {"mode", "reflect"}}},
      {{make.floats({4}), list({-1, 2})}, {{"mode", "edge"}}},
      {{make.floats({2, 3})}, {{"pads", Ints{4, -1}}, {"axes", 1}, {"mode", "wrap"}}},
      {{make.floats({3})}, {{"pads", Ints{2, 4}}, {"mode", "symmetric"}}},
      {{make.bools({0, 2})}, {{"pads", Ints{1, 0, 0, 1}}, {"value", 1}}},
      {{make.floats({})}, {{"pads", Ints{}}}},
      {{make.floats({2, 3})}, {{"pads", Ints{1, 1}}}, "pads has 2 entries"},
      {{make.floats({2})}, {{"pads", Ints{-2, -1}}}, "negative extent"},
      {{make.floats({0})}, {{"pads", Ints{1, 1}}, {"mode", "edge"}}, "leave none"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "pad",
      .summary = "x with borders of a value, or of its own elements; negative pads crop.",
      .inputs = {{"x"},
                 {"pads", Role::setting, Arity::optional},
                 {"fill", Role::value, Arity::optional},
                 {"axes", Role::setting, Arity::optional}},
      .attrs = pad_schema({"value", AttrType::number, 0}),
      .traits = {.halves = true, .routing = true},
      .axes = {.carried = Carried::unnamed, .named = {"axes"}, .shared = {2}},
      .infer = infer,
      .vjp = vjp,
      .jvp = jvp,
      .vmap = vmap,
      .kernel = kernel,
      .simplify = simplify,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::pad_op
}  // namespace pullback
