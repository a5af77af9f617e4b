#include "ops/loss/shared/loss.hpp"

#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"

namespace pullback::ops {

AttrSpec loss_reduction_attr() {
  return {"reduction", AttrType::text, "mean", {"none", "sum", "mean"}};
}

Var reduce_loss(const Node& op, Var loss, Var total) {
  const auto reduction = op.choice<LossReduction>("reduction");
  if (reduction == LossReduction::none) return loss;
  if (reduction == LossReduction::sum) return sum(loss);
  // A half type could hold neither the sum nor the count.
  const DType wide = promote(loss.dtype(), float32);
  const Var divisor = total.exists()
                          ? where(equal(total, 0), 1, total)
                          : from_dim(op.graph(), max(element_count(loss.shape()), 1), wide);
  const Var room = headroom(from_dim(op.graph(), element_count(loss.shape()), wide));
  return cast(sum(cast(loss, wide) / room) / (divisor / room), loss.dtype());
}

OpDef pairwise_loss(OpDef op, Var (*unreduced)(const Node&, Var, Var)) {
  if (op.inputs.empty()) op.inputs = {{"prediction"}, {"target"}};
  op.domain = Domain::floating;
  op.attrs.insert(op.attrs.begin(), loss_reduction_attr());
  op.expand = [unreduced](const Node& node) -> Results {
    require_shape(node.input(1), node.op().inputs[1].name, node.input().shape());
    return {reduce_loss(node, unreduced(node, node.input(0), node.input(1)))};
  };
  return op;
}

Samples pairwise_loss_samples(Sampler& make, double low, double high) {
  const auto pair = [&](const Ints& prediction, const Ints& target, const char* reduction) {
    return Sample{{make.floats(prediction, low, high), make.floats(target, low, high)},
                  {{"reduction", reduction}}};
  };
  Samples samples = {pair({3, 5}, {3, 5}, "mean"), pair({7}, {7}, "none"), pair({}, {}, "sum"),
                     pair({0, 2}, {0, 2}, "mean"), pair({3, 1}, {3}, "mean")};
  samples.back().error = "must have shape [3, 1]";
  return samples;
}

Var weigh_logarithm(Var weight, Var logarithm) {
  const Var impossible = equal(logarithm, -infinity);
  return weight * where(equal(weight, 0), where(impossible, 0, logarithm), logarithm);
}

}  // namespace pullback::ops
