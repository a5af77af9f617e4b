// Rules that choose an order of axes, and keep the rules that sink permutes from undoing that.
#include <algorithm>

#include "lowering/rules.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/kit/spatial.hpp"

namespace pullback::ops {
namespace {

Var behind_barrier(Var x) { return apply_op("barrier", {x}); }

}  // namespace

Results keep_layout_of_weights(const Rewrite& op) {
  const Results last = lower_to_channels_last(op);
  return last.empty() ? last : Results{behind_barrier(last[0])};
}

Results put_short_axis_first(const Rewrite& op) {
  constexpr std::int64_t short_axis = 8, long_axis = 16, many_elements = 4096;
  const Var y = op.output();
  if (!op.op().loop || y.rank() < 3) return {};
  const Ints shape = to_ints(y.shape());
  const std::int64_t count = element_count(y.shape()).value();
  const auto size_of_input = [](Var input) { return element_count(input.shape()).value(); };
  if (shape.back() < 2 || shape.back() >= short_axis || shape.end()[-2] < long_axis ||
      count < many_elements ||
      std::ranges::any_of(op.inputs(), [&](Var x) { return size_of_input(x) > count / long_axis; }))
    return {};
  Ints order = all_axes(y.rank());
  std::ranges::rotate(order, order.end() - 1);
  std::vector<Var> inputs;
  for (const Var input : op.inputs()) {
    Shape aligned = input.shape();
    aligned.insert(aligned.begin(), shape.size() - aligned.size(), 1);
    inputs.push_back(behind_barrier(permute(reshape(input, aligned), order)));
  }
  return {permute(reapply(op, inputs)[0], inverse(order))};
}

}  // namespace pullback::ops
