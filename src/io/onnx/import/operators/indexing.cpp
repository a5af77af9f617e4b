// Operators that read, write, make or sort by positions.
#include "pullback/ops/indexing.hpp"
#include "core/dispatch.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx {
namespace {

// On the other axes, ONNX's indices cover a corner of x, where ours broadcast.
Var corner_under(Var x, Var indices, std::int64_t axis) {
  if (indices.rank() != x.rank()) fail("the indices are {}, but need the rank of {}.", indices, x);
  for (std::int64_t i = 0; i < x.rank(); ++i) {
    if (i != axis && indices.dim(i) != x.dim(i)) x = narrow(x, i, 0, indices.dim(i));
  }
  return x;
}

ScatterReduction scatter_reduction(Call& call) {
  using R = ScatterReduction;
  return call.choice<R>(
      "reduction",
      {{"none", R::none}, {"add", R::add}, {"mul", R::mul}, {"max", R::max}, {"min", R::min}});
}

Results convert_gather(Call& call) {
  return {gather(call.input(0), call.input(1), call.integer("axis", 0))};
}

Results convert_gather_elements(Call& call) {
  const std::int64_t axis = normalize_axis(call.integer("axis", 0), call.input());
  return {take_along_axis(corner_under(call.input(0), call.input(1), axis), call.input(1), axis)};
}

Results convert_gather_nd(Call& call) {
  return {gather_nd(call.input(0), call.input(1), call.integer("batch_dims", 0))};
}

Results convert_scatter_elements(Call& call) {
  const Var x = call.input(0);
  const std::int64_t axis = normalize_axis(call.integer("axis", 0), x);
  const Var corner = corner_under(x, call.input(1), axis);
  const Var updated =
      scatter_along_axis(corner, call.input(1), call.input(2), {axis, scatter_reduction(call)});
  return {corner == x ? updated
                      : dynamic_update_slice(x, updated, int_list(call.graph(), Ints(x.rank())))};
}

Results convert_scatter_nd(Call& call) {
  return {scatter_nd(call.input(0), call.input(1), call.input(2), {scatter_reduction(call)})};
}

Results convert_range(Call& call) {
  const DType dtype = call.input().dtype();
  const DType stash = call.dtype("stash_type", float32);
  const auto bound = [&](std::size_t index) {
    return cast(call.setting(index), is_half(dtype) ? stash : dtype);
  };
  return {cast(range(bound(0), bound(1), bound(2)), dtype)};
}

Results convert_one_hot(Call& call) {
  Var indices = cast(call.input(0), int64);
  const Var depth = as_scalar(cast(call.setting(1), int64));
  const Var values = call.setting(2);
  ops::require_shape(values, "values", {2});
  // Negative indices count from the end only since opset 11.
  if (call.opset() < 11) indices = where(indices < 0, depth, indices);
  const Var is_on =
      one_hot(indices, to_extent(depth), {.axis = call.integer("axis", -1), .dtype = boolean});
  const std::vector<Var> off_on = unstack(values);
  return {where(is_on, off_on[1], off_on[0])};
}

Results convert_eye_like(Call& call) {
  const Var x = call.input();
  if (x.rank() != 2) fail("the input must be a matrix, not {}.", x);
  return {eye(call.graph(), x.dim(0),
              {x.dim(1), call.integer("k", 0), call.dtype("dtype", x.dtype())})};
}

Results convert_trilu(Call& call) {
  const Var x = call.input();
  const bool upper = call.flag("upper", true);
  const auto triangle = [&](const auto& offset) {
    return Results{upper ? triu(x, offset) : tril(x, offset)};
  };
  const Var offset = call.optional_input(1);
  if (!offset.exists()) return triangle(Dim(0));
  const Var k = as_scalar(offset);
  return k.type().contents ? triangle(k.type().contents->front()) : triangle(k);
}

Results convert_top_k(Call& call) {
  call.ignore("sorted");  // Unsorted results may come in any order.
  const Dim k = call.opset() < 10 ? Dim(call.integer("k")) : to_extent(call.input(1));
  const auto [values, indices] =
      top_k(call.input(), k, {call.integer("axis", -1), call.flag("largest", true)});
  return {values, indices};
}

Results convert_compress(Call& call) {
  return {compress(call.input(0), call.input(1), call.find<std::int64_t>("axis"))};
}

Results convert_unique(Call& call) {
  const auto [values, indices, inverse, counts] =
      unique(call.input(), {call.find<std::int64_t>("axis"), call.flag("sorted", true)});
  return {values, indices, inverse.rank() == 1 ? inverse : reshape(inverse, {-1}), counts};
}

}  // namespace

Converters indexing_converters() {
  return {
      {"Compress", convert_compress},
      {"EyeLike", convert_eye_like},
      {"Gather", convert_gather},
      {"GatherElements", convert_gather_elements},
      {"GatherND", convert_gather_nd},
      {"NonZero", [](Call& call) { return Results{transpose(nonzero(call.input()))}; }},
      {"OneHot", convert_one_hot},
      {"Range", convert_range},
      {"Scatter", convert_scatter_elements},
      {"ScatterElements", convert_scatter_elements},
      {"ScatterND", convert_scatter_nd},
      {"TopK", convert_top_k},
      {"Trilu", convert_trilu},
      {"Unique", convert_unique},
  };
}

}  // namespace pullback::onnx
