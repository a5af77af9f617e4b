// Reductions, and states that are carried along an axis.
#include <limits>

#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::onnx::exporting {
namespace {

Results reduce_by(const Call& op, std::string type, Var x) {
  const Ints axes = ops::reduced_axes(op);
  if (axes.empty()) return {x};
  return {op.emit_as({x.dtype(), op.output().shape()}, std::move(type), {x, op.list(axes)},
                     {{"keepdims", op.flag("keepdims")}})};
}

// ONNX Runtime reduces integers in float64, which neither wraps nor holds 64 bits. So they become
// rows, which a matrix product adds up and a loop multiplies.
template <bool IsSum>
Results export_total(const Call& op) {
  const Var x = op.input();
  if (is_floating(x.dtype())) return reduce_by(op, IsSum ? "ReduceSum" : "ReduceProd", x);
  const Type& type = op.output().type();
  if (type.contents) return {reshape(op.list(*type.contents), type.shape)};
  const Ints axes = ops::reduced_axes(op);
  const Dim count = ops::reduced_count(op);
  const Var rows =
      reshape(move_axes(x, axes, all_axes(std::ssize(axes))), {count, element_count(type.shape)});
  const auto multiply = [](const Vars& state, const Vars& row) {
    return ScanResult{{state[0] * row[0]}};
  };
  const Var ones = full(op.graph(), x.dtype(), IsSum ? Shape{1, count} : Shape{rows.dim(1)}, 1);
  return {
      reshape(IsSum ? matmul(ones, rows) : scan({ones}, {rows}, multiply).carry[0], type.shape)};
}

// ONNX leaves the mean of nothing open.
Results export_mean(const Call& op) {
  if (is_less(0, ops::reduced_count(op)) != Truth::yes) return {};
  return reduce_by(op, "ReduceMean", op.input());
}

// Runtimes may pass over a NaN. Integers are compared as int64, whose extremes are not their own.
template <bool IsMax>
Results export_extreme(const Call& op) {
  const char* const type = IsMax ? "ReduceMax" : "ReduceMin";
  const Var x = op.input();
  if (is_floating(x.dtype())) {
    const Var has_nan = any(is_nan(x), ops::reduction_options(op));
    return {where(has_nan, std::numeric_limits<double>::quiet_NaN(), reduce_by(op, type, x)[0])};
  }
  if (x.dtype() == int32 || x.dtype() == int64) return reduce_by(op, type, x);
  const Var wide = cast(x, int64);
  if (x.dtype() == uint64) {
    constexpr std::int64_t sign_bit = std::numeric_limits<std::int64_t>::min();
    return {cast(reduce_by(op, type, wide ^ sign_bit)[0] ^ sign_bit, uint64)};
  }
  const Tensor start = Tensor::scalar(x.dtype() == boolean ? !IsMax : IsMax ? -0x1p62 : 0x1p62);
  const Var limit = op.graph().constant(start.cast(x.dtype()).cast(int64));
  const Var y = reduce_by(op, type, wide)[0];
  return {cast(IsMax ? maximum(y, limit) : minimum(y, limit), x.dtype())};
}

Results export_cumsum(const Call& op) {
  return op.emit("CumSum", {op.input(), op.scalar(op.axis())},
                 {{"exclusive", op.flag("exclusive")}, {"reverse", op.flag("reverse")}});
}

// The state starts from 1 with one input, and from 0 with two. Floats are carried in float64.
Results export_running_product(const Call& op) {
  const Var y = op.output();
  const DType carried = is_floating(y.dtype()) ? float64 : y.dtype();
  const std::int64_t axis = normalize_axis(op.integer("axis"), y);
  Vars sequences;
  for (const Var x : op.inputs())
    sequences.push_back(move_axes(broadcast_to(cast(x, carried), y.shape()), axis, 0));
  const Var start = full(op.graph(), carried, ops::subshape(sequences[0].shape(), 1, y.rank()),
                         sequences.size() == 1 ? 1 : 0);
  const auto step = [&](const Vars& state, const Vars& slices) {
    const Var product = slices[0] * state[0];
    const Var next = slices.size() == 1 ? product : product + slices[1];
    return ScanResult{{next}, {op.flag("exclusive") ? state[0] : next}};
  };
  const Var states = scan({start}, sequences, step, {.reverse = op.flag("reverse")}).outputs[0];
  return {cast(move_axes(states, 0, axis), y.dtype())};
}

// Where a symbol may turn out to be 1, the axis is split in two: the copies, which are one or all
// of it, and the extent that is wanted.
Results export_sum_to(const Call& op) {
  const Var x = op.input();
  const Shape& shape = op.dims("shape");
  const std::int64_t added = x.rank() - std::ssize(shape);
  Shape split;
  Ints axes;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim wanted = axis < added ? 1 : shape[axis - added];
    const Dim copies = ops::differ(wanted, 1) ? 1 : x.dim(axis) - wanted + 1;
    if (copies != 1) {
      axes.push_back(std::ssize(split));
      split.push_back(copies);
    }
    if (copies == 1 || wanted != 1) split.push_back(wanted);
  }
  return {reshape(sum(reshape(x, split), {axes}), shape)};
}

}  // namespace

Exporters reduction_exporters() {
  constexpr DTypes summable = floats | wide_integers;
  return {
      {"cumprod", export_running_product},
      {"cumsum", export_cumsum, wide_floats | wide_integers},
      {"linear_recurrence", export_running_product},
      {"max", export_extreme<true>, ~only(bfloat16)},
      {"mean", export_mean, floats},
      {"min", export_extreme<false>, ~only(bfloat16)},
      {"prod", export_total<false>, summable},
      {"sum", export_total<true>, summable},
      {"sum_to", export_sum_to},
  };
}

}  // namespace pullback::onnx::exporting
