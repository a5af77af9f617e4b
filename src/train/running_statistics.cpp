#include "train/running_statistics.hpp"

#include <unordered_map>

#include "core/fail.hpp"
#include "graph/copy.hpp"
#include "graph/op_names.hpp"
#include "graph/origin.hpp"
#include "ops/kit/channels.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"
#include "train/checkpoint/stored.hpp"
#include "train/optimizers/master_weights.hpp"

namespace pullback {
namespace {

Var before_casts(Var x) {
  while (x.producer().is(op::cast)) x = x.producer().input();
  return x;
}

// A layer that is applied twice goes on from the statistics of its first use.
bool updates_statistics(const Node& node) {
  if (!node.is(op::batch_norm) || node.outputs().size() != 3) return false;
  Var mean = before_casts(node.input(3));
  while (mean.producer().is(op::batch_norm)) mean = before_casts(mean.producer().input(3));
  return mean.kind() == VarKind::state;
}

// With n values per channel where a full batch has N, the mean moves n / N as far as it would. A
// variance rests on n - 1 differences, so it moves (n - 1) / (N - 1) as far, towards an estimate
// with the bias of a full batch's. Its expectation is then that of full batches alone.
std::vector<Var> weighted_statistics(const Node& op, Var row_share) {
  const DType dtype = op.output(1).dtype();
  const Var count = from_dim(op.graph(), ops::channel_size(op), float64);
  const Var full_count = maximum(count / maximum(row_share, 1e-30), 2);
  const Var share = cast(row_share, dtype);
  const Var freedom = cast(maximum(count - 1, 0) / (full_count - 1), dtype);

  const Var old_mean = op.input(3), old_variance = op.input(4);
  const double momentum = op.number("momentum");
  const Var added = op.output(2) - momentum * old_variance;
  const Var mean = old_mean + share * (op.output(1) - old_mean);
  const Var variance = old_variance * (1 - freedom * (1 - momentum)) +
                       (op.flag("unbiased") ? freedom : share) * maximum(added, 0);
  const Var is_short = count < full_count;
  return {where(is_short, mean, op.output(1)), where(is_short, variance, op.output(2))};
}

}  // namespace

Graph with_careful_statistics(Graph graph) {
  const std::vector<Var> inputs = needed_by(graph.outputs(), VarKind::input);
  std::vector<Node> norms = graph.nodes();
  std::erase_if(norms, [](const Node& node) { return !updates_statistics(node); });
  if (norms.empty() || inputs.empty() || inputs.front().rank() == 0) return graph;

  Graph result = empty_like(graph);
  GraphCopier copier(graph, result, {.share_storage = true});
  copier.copy(graph.inputs());
  const Var rows = from_dim(result, inputs.front().dim(0), int64);
  const Var full_rows = result.state(full_rows_name, Tensor::scalar<std::int64_t>(0));
  result.set_update(full_rows, rows);
  const Var share = cast(rows, float64) / cast(maximum(maximum(rows, full_rows), 1), float64);

  // In float32 or wider, by the variable of `graph` that each stands for.
  std::unordered_map<Var, Var> precise;
  std::vector<Var> states = graph.variables(VarKind::state), updates;
  std::erase_if(states, [&](Var state) { return !graph.update(state).exists(); });
  const auto precise_statistic = [&](Var x) {
    x = before_casts(x);
    if (precise.contains(x)) return precise.at(x);
    const Var copy = copier[x];
    if (x.kind() != VarKind::state) return cast(copy, promote(copy.dtype(), float32));
    return precise[x] = precise_value(copy, add_master(copy));
  };
  for (const Node& norm : norms) {
    std::vector<Var> operands = copier.copy(norm.inputs());
    for (const std::size_t i : {3, 4}) operands[i] = precise_statistic(norm.input(i));
    const Override origin(Access::data(result).building.origin, origin_of(norm));
    const Var y = result.apply("batch_norm", operands, norm.attrs(), 3).front();
    std::vector<Var> outputs = weighted_statistics(y.producer(), share);
    outputs.insert(outputs.begin(), y);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      precise[norm.output(i)] = outputs[i];
      copier.map(norm.output(i), cast(outputs[i], norm.output(i).dtype()));
    }
  }
  // The copier finds only the updates of the state that it has yet to copy.
  for (const Var state : states) updates.push_back(graph.update(state));
  copier.copy_model(updates);
  for (const Var state : states) {
    const Var master = result.find(master_name(state));
    const auto next = precise.find(before_casts(graph.update(state)));
    if (master.exists() && next != precise.end())
      result.set_update(master, cast(next->second, float32));
  }
  return result;
}

void require_variance_in_one_row(Var loss, const std::vector<Var>& inputs) {
  for (const Node& node : loss.graph().nodes()) {
    if (!node.is(op::batch_norm) || node.outputs().size() != 3) continue;
    const Dim count = ops::channel_size(node);
    if (count != 1 && count != inputs.front().dim(0)) continue;
    fail(
        "with one row to a batch in each process, the batch norm {} gets one value per channel, "
        "which it turns into its bias. Use larger batches, or freeze its running statistics.",
        label(node));
  }
}

}  // namespace pullback
