// Ops that pick elements by their positions.
#include "pullback/ops/indexing.hpp"

#include "io/paddle/call.hpp"

namespace pullback::paddle {
namespace {

Var sliced(Var x, Var starts, Var ends, const Ints& axes, const Ints& steps) {
  if (starts.type().contents && ends.type().contents)
    return slice(x, {*starts.type().contents, *ends.type().contents, axes, steps});
  return slice(x, starts, ends, onnx::int_list(x.graph(), axes), onnx::int_list(x.graph(), steps));
}

Value convert_slice(Call& call) {
  call.ignore("infer_flags");
  const Ints axes = call.integers("axes"), dropped = call.integers("decrease_axis");
  const Var starts = call.vector(1), ends = call.vector(2);
  // The step of a loop must not decide a shape.
  if (axes.size() == 1 && dropped == axes && !starts.type().contents)
    return gather(call.input(), as_scalar(starts), axes[0]);
  return squeeze(sliced(call.input(), starts, ends, axes, Ints(axes.size(), 1)), dropped);
}

Value convert_strided_slice(Call& call) {
  return sliced(call.input(), call.vector(1), call.vector(2), call.integers("axes"),
                call.known_integers(3));
}

Value convert_gather(Call& call) {
  const Var indices = call.input(1);
  return gather(call.input(), indices.rank() == 2 ? squeeze(indices, 1) : indices,
                call.known_integer(2));
}

Value convert_topk(Call& call) {
  call.ignore("sorted");
  const auto [values, indices] = top_k(call.input(), onnx::to_extent(call.input(1)),
                                       {call.integer("axis"), call.flag("largest")});
  call.define(1, indices);
  return values;
}

Value convert_sequence_mask(Call& call) {
  call.ignore("out_dtype");
  const Dim length = onnx::to_extent(call.input(1));
  return sequence_mask(call.input(), length == -1 ? std::nullopt : std::optional(length));
}

}  // namespace

Converters indexing_converters() {
  return {
      {"gather", convert_gather},
      {"gather_nd", [](Call& c) -> Value { return gather_nd(c.input(), c.input(1)); }},
      {"index_select",
       [](Call& c) -> Value { return gather(c.input(), c.input(1), c.integer("axis")); }},
      {"one_hot", [](Call& c) -> Value { return one_hot(c.input(), onnx::to_extent(c.input(1))); }},
      {"sequence_mask", convert_sequence_mask},
      {"slice", convert_slice},
      {"strided_slice", convert_strided_slice},
      {"take_along_axis",
       [](Call& c) -> Value { return take_along_axis(c.input(), c.input(1), c.integer("axis")); }},
      {"topk", convert_topk},
      {"tril", [](Call& c) -> Value { return tril(c.input(), c.integer("diagonal")); }},
      {"triu", [](Call& c) -> Value { return triu(c.input(), c.integer("diagonal")); }},
  };
}

}  // namespace pullback::paddle
