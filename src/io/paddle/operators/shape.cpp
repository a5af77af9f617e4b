// Ops that make, join and rearrange tensors.
#include <algorithm>

#include "core/limits.hpp"
#include "io/paddle/call.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::paddle {
namespace {

Var filled(Var value, const Shape& shape, DType dtype) {
  return broadcast_to(cast(as_scalar(value), dtype), shape);
}

Value convert_full(Call& call) {
  const Tensor value = Tensor::scalar(call.number("value")).cast(call.result_dtype());
  return broadcast_to(call.graph().constant(value), to_shape(call.integers("shape")));
}

Value convert_assign_value(Call& call) {
  call.optional_input(0);  // What is overwritten.
  const Tensor values = Tensor::from<double>(call.integers("shape"), call.numbers("values"));
  return call.graph().constant(values.cast(call.result_dtype()));
}

Value convert_arange(Call& call) {
  const auto bound = [&](std::size_t i) {
    return cast(as_scalar(call.input(i)), call.result_dtype());
  };
  return range(bound(0), bound(1), bound(2));
}

// A shape in which `marker` stands for an extent of x. The two are aligned at the front or the end.
Var with_own_extents(Var wanted, std::int64_t marker, Var x, bool from_end) {
  check_rank(wanted.dim(0).value());
  Shape own = x.shape();
  if (from_end) std::ranges::reverse(own);
  own.resize(wanted.dim(0).value(), 1);
  if (from_end) std::ranges::reverse(own);
  std::optional<Shape> extents = wanted.type().contents;
  if (!extents) return where(equal(wanted, marker), from_dims(x.graph(), own), wanted);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if ((*extents)[i] == marker) (*extents)[i] = own[i];
  }
  return from_dims(x.graph(), *extents);
}

Value convert_reshape(Call& call) {
  const Var shape = with_own_extents(call.vector(1), 0, call.input(), false);
  return shape.type().contents ? reshape(call.input(), *shape.type().contents)
                               : reshape(call.input(), shape);
}

Value convert_expand(Call& call) {
  return expand(call.input(),
                onnx::to_extents(with_own_extents(call.vector(1), -1, call.input(), true)));
}

Value convert_expand_as(Call& call) {
  const Shape target = to_shape(call.integers("target_shape"));
  return expand(call.input(), call.optional_input(1).exists() ? call.input(1).shape() : target);
}

Value convert_flatten(Call& call) {
  const Var x = call.input().rank() == 0 ? unsqueeze(call.input(), 0) : call.input();
  const std::int64_t first = normalize_axis(call.integer("start_axis"), x);
  const std::int64_t end = normalize_axis(call.integer("stop_axis"), x) + 1;
  if (end <= first) fail("stop_axis lies before start_axis.");
  Shape shape =
      ops::with_extent(x.shape(), first, element_count(ops::subshape(x.shape(), first, end)));
  shape.erase(shape.begin() + first + 1, shape.begin() + end);
  return reshape(x, shape);
}

// Paddle keeps a named axis whose extent is not 1.
Value convert_squeeze(Call& call) {
  const Var x = call.input();
  Ints axes = call.known_integers(1);
  if (axes.empty()) return squeeze(x);
  std::erase_if(axes,
                [&](std::int64_t axis) { return x.rank() == 0 || ops::differ(x.dim(axis), 1); });
  return squeeze(x, axes);
}

// Each position counts in what the earlier ones have made.
Value convert_unsqueeze(Call& call) {
  Var x = call.input();
  for (const std::int64_t axis : call.known_integers(1)) x = unsqueeze(x, axis);
  return x;
}

Value convert_stack(Call& call) {
  Vars parts = call.list();
  for (Var& part : parts) part = unsqueeze(part, call.integer("axis"));
  return concat(parts, call.integer("axis"));
}

Value convert_split(Call& call) {
  const std::int64_t axis = call.known_integer(2);
  Shape sizes = onnx::to_extents(call.vector(1));
  Dim rest = call.input().dim(axis);
  for (const Dim& size : sizes) rest = size == -1 ? rest : rest - size;
  std::ranges::replace(sizes, Dim(-1), rest);
  return split(call.input(), {.sizes = sizes, .axis = axis});
}

// The op of the builtin dialect, which gives each item of a list an id.
Value name_items(Call& call) {
  const Vars items = call.list();
  const std::vector<Declared>& outputs = call.operation().outputs;
  if (items.empty() || items.size() != outputs.size())
    fail("it has {} results for {} items.", outputs.size(), items.size());
  for (std::size_t i = 0; i < items.size(); ++i) call.define(i, items[i]);
  return items[0];
}

Value convert_combine(Call& call) {
  Vars items;
  while (items.size() < call.operation().inputs.size()) items.push_back(call.input(items.size()));
  return items;
}

Value convert_unstack(Call& call) {
  call.ignore("num");
  return unstack(call.input(), call.integer("axis"));
}

Value convert_roll(Call& call) {
  const Var x = call.input();
  const Shape shifts = to_shape(call.known_integers(1));
  const Ints axes = call.integers("axis");
  return axes.empty() ? reshape(roll(reshape(x, {-1}), shifts, 0), x.shape())
                      : roll(x, shifts, axes);
}

Value convert_pad3d(Call& call) {
  static const std::map<std::string, PadMode> modes = {{"constant", PadMode::constant},
                                                       {"reflect", PadMode::reflect},
                                                       {"replicate", PadMode::edge},
                                                       {"circular", PadMode::wrap}};
  const std::string mode = call.text("mode");
  if (!modes.contains(mode)) fail("the mode \"{}\" is not supported.", mode);
  const Ints axes = call.text("data_format") == "NDHWC" ? Ints{3, 2, 1} : Ints{4, 3, 2};
  return pad(call.input(), befores_then_afters(onnx::to_extents(call.vector(1))),
             {axes, modes.at(mode), call.number("pad_value")});
}

Value convert_pad(Call& call) {
  return pad(call.input(), to_shape(befores_then_afters(call.integers("paddings"))),
             {.value = call.known_number(1)});
}

Value convert_assign_out(Call& call) {
  call.optional_input(1);  // What is overwritten.
  return call.input();
}

}  // namespace

Converters shape_converters() {
  return {
      {"arange", convert_arange},
      {"assign", [](Call& c) -> Value { return c.input(); }},
      {"assign_out", convert_assign_out},
      {"assign_value", convert_assign_value},
      {"combine", convert_combine},
      {"concat", [](Call& c) -> Value { return concat(c.list(), c.known_integer(1)); }},
      {"expand", convert_expand},
      {"expand_as", convert_expand_as},
      {"flatten", convert_flatten},
      {"flip", [](Call& c) -> Value { return reverse(c.input(), c.integers("axis")); }},
      {"full", convert_full},
      {"full_int_array",
       [](Call& c) -> Value { return onnx::int_list(c.graph(), c.integers("value")); }},
      {"full_like",
       [](Call& c) -> Value { return filled(c.input(1), c.input().shape(), c.result_dtype()); }},
      {"full_with_tensor",
       [](Call& c) -> Value {
         return filled(c.input(), onnx::to_extents(c.vector(1)), c.result_dtype());
       }},
      {"numel", unary<numel>},
      {"pad", convert_pad},
      {"pad3d", convert_pad3d},
      {"reshape", convert_reshape},
      {"reverse", [](Call& c) -> Value { return reverse(c.input(), c.known_integers(1)); }},
      {"roll", convert_roll},
      {"shape", unary<shape_of>},
      {"shape64", unary<shape_of>},
      {"share_data", unary<stop_gradient>},
      {"split",
       [](Call& c) { return c.operation().inputs.size() == 1 ? name_items(c) : convert_split(c); }},
      {"split_with_num",
       [](Call& c) -> Value {
         return split(c.input(), {.parts = c.integer("num"), .axis = c.known_integer(1)});
       }},
      {"squeeze", convert_squeeze},
      {"stack", convert_stack},
      {"tile", [](Call& c) -> Value { return tile(c.input(), onnx::to_extents(c.vector(1))); }},
      {"transpose", [](Call& c) -> Value { return permute(c.input(), c.integers("perm")); }},
      {"unbind", convert_unstack},
      {"unsqueeze", convert_unsqueeze},
      {"unstack", convert_unstack},
  };
}

}  // namespace pullback::paddle
