#include "gradcheck/sample_call.hpp"
#include "ops/selection.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"
#include "pullback/ops/subscript.hpp"
#include "sparse/agreement.hpp"

namespace every_op_test {

using namespace pullback;
using namespace pullback::op_check;
using namespace pullback::testing;

// All floating-point inputs are parts of one x, and all such results of one y. The other inputs are
// constants, or are fed.
void check_sample(const OpDef& op, const Sample& sample, bool feeds_indices) {
  Graph graph;
  std::vector<double> point;
  const auto is_variable = [&](std::size_t i) {
    const Role role = op.inputs[std::min(i, op.inputs.size() - 1)].role;
    return sample.inputs[i] && is_floating(sample.inputs[i]->dtype()) && role != Role::setting;
  };
  for (std::size_t i = 0; i < sample.inputs.size(); ++i) {
    if (is_variable(i))
      std::ranges::copy(sample.inputs[i]->to_vector<double>(), std::back_inserter(point));
  }
  if (point.empty()) return;
  const Var x = graph.input("x", float64, {point.size()});
  Feeds feeds = {{x, Tensor::from({std::ssize(point)}, point)}};
  Vars inputs(sample.inputs.size());
  std::int64_t used = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!sample.inputs[i]) continue;
    const Tensor& value = *sample.inputs[i];
    const Role role = op.inputs[std::min(i, op.inputs.size() - 1)].role;
    if (is_variable(i)) {
      inputs[i] = reshape(x[Slice(used, used + value.size())], to_shape(value.shape()));
      used += value.size();
    } else if (feeds_indices && role != Role::setting) {
      inputs[i] = graph.input("input" + std::to_string(i), value.dtype(), to_shape(value.shape()));
      feeds.push_back({inputs[i], value});
    } else {
      inputs[i] = graph.constant(value);
    }
  }
  if (feeds_indices && feeds.size() == 1) return;
  Vars parts;
  for (const Var result : graph.apply(op.name, inputs, sample.attrs, sample.outputs)) {
    if (result.dtype() == float64 && is_concrete(result.shape()))
      parts.push_back(reshape(result, Shape{element_count(result.shape())}));
  }
  if (parts.empty()) return;
  const Var y = concat(parts);
  structural_zeros(sparse_jacobian(y, x), jacobian(y, x), x, feeds, false);
}

TEST_CASE("the sparse Jacobian of every op lacks no element", "[slow]") {
  for (const OpDef* op : all_ops()) {
    if (op->family == "custom" || !op->no_gradient.empty() || !is_selected(op->name, op->family))
      continue;
    Sampler sampler;
    const Samples samples = op->samples(sampler);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (!samples[i].error.empty()) continue;
      INFO(op->name << ", sample " << i);
      CHECK_NOTHROW(check_sample(*op, samples[i], false));
      CHECK_NOTHROW(check_sample(*op, samples[i], true));
    }
  }
}

}  // namespace every_op_test
