// Sorting and searching.
#include <limits>

#include "io/onnx/export/exporter.hpp"
#include "io/onnx/export/operators/order.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

// A NaN is also the minimum.
template <bool IsMax>
Results export_arg_extreme(const Call& op) {
  Var x = op.input();
  if (!IsMax && is_floating(x.dtype())) x = -x;
  const char* const type = IsMax || is_floating(x.dtype()) ? "ArgMax" : "ArgMin";
  Attributes attributes = {{"select_last_index", op.flag("last")},
                           {"axis", op.has("axis") ? op.axis() : 0},
                           {"keepdims", op.has("axis") && op.flag("keepdims")}};
  if (op.has("axis")) return op.emit(type, {ordering_key(x)}, attributes);
  const Var flat = reshape(ordering_key(x), {element_count(x.shape())});
  return {reshape(op.emit_as({int64}, type, {flat}, attributes), op.output().shape())};
}

// TopK is stable by its specification.
Results export_argsort(const Call& op) {
  const Var key = ordering_key(op.input());
  const Shape& shape = op.output().shape();
  return {op.emit_all({{key.dtype(), shape}, {int64, shape}}, "TopK",
                      {key, op.list(Shape{shape[op.axis()]})},
                      {{"axis", op.axis()}, {"largest", op.flag("descending")}})[1]};
}

// A binary search for all values at once. The answer lies from `base` to `base + width`.
Results export_searchsorted(const Call& op) {
  const Var sorted = ordering_key(op.input(0));
  const Var values = ordering_key(op.input(1));
  const auto step = [&](const Vars& state) -> Vars {
    const Var half = floor_divide(state[1] + 1, 2);
    const Var place = state[0] + (half - 1);
    const Var probe = sorted.rank() == 1 ? gather(sorted, place) : take_along_axis(sorted, place);
    const bool is_left = op.choice<SearchSide>("side") == SearchSide::left;
    const Var base = state[0] + where(is_left ? probe < values : probe <= values, half, 0);
    return {reshape(base, values.shape()), state[1] - half};
  };
  const Vars start = {full(op.graph(), int64, values.shape(), 0), op.scalar(sorted.dim(-1))};
  return {while_loop(start, [](const Vars& state) { return state[1] > 0; }, step)[0]};
}

// For each element of a list, how many distinct ones are smaller.
Var dense_ranks(Var list) {
  const Var order = argsort(list);
  const Var sorted = gather(list, order);
  const Var previous = gather(sorted, maximum(range(list.graph(), list.dim(0)) - 1, 0));
  return gather(cumsum(cast(not_equal(sorted, previous), int64)), invert_permutation(order));
}

// Each column breaks the ties of those before it.
Results export_factorize(const Call& op) {
  const Var key = ordering_key(op.input());
  const Dim& rows = key.dim(0);
  const auto refine = [&](const Vars& ranks, const Vars& column) {
    return ScanResult{{dense_ranks(ranks[0] * op.scalar(rows) + dense_ranks(column[0]))}};
  };
  const Var ranks =
      key.rank() == 1
          ? dense_ranks(key)
          : scan({full(op.graph(), int64, {rows}, 0)}, {transpose(flatten(key))}, refine).carry[0];
  if (op.flag("sorted")) return {ranks};
  const Var first = scatter(broadcast_to(op.scalar(rows), {rows}), ranks, range(op.graph(), rows),
                            {.reduction = ScatterReduction::min});
  return {dense_ranks(gather(first, ranks))};
}

// ONNX lists the boxes that are kept, by image and class; each goes to its place in its row.
Results export_suppress_boxes(const Call& op) {
  const Var scores = op.input(1);
  if (scores.dtype() == float64) fail("NonMaxSuppression takes float32 alone");
  std::vector<Var> inputs = {op.input(0), scores};
  for (const Var limit : op.inputs().subspan(2)) inputs.push_back(reshape(limit, {1}));
  const Var kept = op.emit_as({int64, {-1, 3}}, "NonMaxSuppression", inputs,
                              {{"center_point_box", op.flag("centered")}});
  const std::vector<Var> columns = unstack(kept, 1);
  const Dim rows = scores.dim(0) * scores.dim(1);
  const Var row = columns[0] * op.scalar(scores.dim(1)) + columns[1];
  const Var first = cumsum(segment_sum(ones_like(row), row, rows), {.exclusive = true});
  const Var place = range(op.graph(), kept.dim(0)) - gather(first, row);
  const Var none = full(op.graph(), int64, {rows * scores.dim(2)}, -1);
  const Var filled = scatter(none, row * op.scalar(scores.dim(2)) + place, columns[2],
                             {.reduction = ScatterReduction::max});
  return {reshape(filled, scores.shape())};
}

}  // namespace

Var ordering_key(Var x) {
  if (x.dtype() == uint64) return cast(x, int64) ^ std::numeric_limits<std::int64_t>::min();
  if (!is_floating(x.dtype()))
    return cast(x, x.dtype() == uint32 || x.dtype() == int64 ? int64 : int32);
  using Limits = std::numeric_limits<double>;
  return where(is_nan(x), Limits::infinity(),
               clip(cast(x, float64), Limits::lowest(), Limits::max()));
}

Exporters order_exporters() {
  return {
      {"argmax", export_arg_extreme<true>},  {"argmin", export_arg_extreme<false>},
      {"argsort", export_argsort},           {"factorize", export_factorize},
      {"searchsorted", export_searchsorted}, {"suppress_boxes", export_suppress_boxes, wide_floats},
  };
}

}  // namespace pullback::onnx::exporting
