// Reductions and running sums.
#include <numeric>

#include "core/dispatch.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx {
namespace {

using Reducer = Var(Var, const ReduceOptions&);

// Axes that are not known yet are moved to the end. One that is named twice makes no permutation.
Var reduce_over_variable_axes(Reducer* reduce, Var x, Var axes, bool keepdims) {
  const std::int64_t count = axes.dim(0).value();
  ops::require_min_rank(x, "the input", count);
  axes = from_front(axes, x.rank());
  const Var is_reduced =
      any(equal(int_list(x.graph(), all_axes(x.rank())), unsqueeze(axes, 1)), {.axes = 0});
  const Var order =
      concat({narrow(argsort(cast(is_reduced, int64)), 0, 0, x.rank() - count), axes});
  Ints last(count);
  std::iota(last.begin(), last.end(), x.rank() - count);
  const Var reduced = reduce(permute(x, order), {last, keepdims});
  return keepdims ? permute(reduced, invert_permutation(order)) : reduced;
}

// The axes are an input since the opset `Since`.
template <Reducer* Reduce, std::int64_t Since = 18>
Results reduction(Call& call) {
  const Var x = call.input();
  const bool keepdims = call.flag("keepdims", true);
  const bool empty_is_none = call.flag("noop_with_empty_axes");
  const Var axes = call.moved_list("axes", 1, Since);
  const std::optional<Ints> known = axes.exists() ? known_ints(axes) : Ints();
  if (!known) return {cast(reduce_over_variable_axes(Reduce, x, axes, keepdims), x.dtype())};
  return {cast(Reduce(x, {known->empty() && !empty_is_none ? Axes() : Axes(*known), keepdims}),
               x.dtype())};
}

Var reduce_l1(Var x, const ReduceOptions& options) { return sum(abs(x), options); }
Var reduce_l2(Var x, const ReduceOptions& options) {
  return norm(widened(x), {2, options.axes, options.keepdims});
}
Var reduce_log_sum(Var x, const ReduceOptions& options) { return log(sum(widened(x), options)); }
Var reduce_log_sum_exp(Var x, const ReduceOptions& options) {
  return logsumexp(widened(x), options);
}
Var reduce_mean(Var x, const ReduceOptions& options) { return mean(widened(x), options); }
Var reduce_sum_square(Var x, const ReduceOptions& options) {
  return sum(square(is_half(x.dtype()) ? widened(x) : x), options);
}

template <Var (*Find)(Var, const ArgExtremeOptions&)>
Results arg_extreme(Call& call) {
  return {Find(call.input(), {call.integer("axis", 0), call.flag("keepdims", true),
                              call.flag("select_last_index")})};
}

template <Var (*Cumulate)(Var, const CumulativeOptions&)>
Results cumulation(Call& call) {
  const auto cumulate = [&](Var x, std::int64_t axis) {
    return Cumulate(x, {axis, call.flag("exclusive"), call.flag("reverse")});
  };
  return {along_axis(call.input(0), call.input(1), cumulate)};
}

}  // namespace

Converters reduction_converters() {
  return {
      {"ArgMax", arg_extreme<argmax>},
      {"ArgMin", arg_extreme<argmin>},
      {"CumProd", cumulation<cumprod>},
      {"CumSum", cumulation<cumsum>},
      {"ReduceL1", reduction<reduce_l1>},
      {"ReduceL2", reduction<reduce_l2>},
      {"ReduceLogSum", reduction<reduce_log_sum>},
      {"ReduceLogSumExp", reduction<reduce_log_sum_exp>},
      {"ReduceMax", reduction<pullback::max>},
      {"ReduceMean", reduction<reduce_mean>},
      {"ReduceMin", reduction<pullback::min>},
      {"ReduceProd", reduction<prod>},
      {"ReduceSum", reduction<sum, 13>},
      {"ReduceSumSquare", reduction<reduce_sum_square>},
  };
}

}  // namespace pullback::onnx
