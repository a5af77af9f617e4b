#include "ops/reduce/shared/cumulation.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

// The axis counts in the shape to which the inputs broadcast.
std::int64_t cumulated_axis(const Node& op) {
  const Var first = op.input();
  const Var last = op.inputs().back();
  return normalize_axis(op.integer("axis"), first.rank() >= last.rank() ? first : last);
}

Types infer_cumulative(const Inference& op) {
  cumulated_axis(op);
  return {{op.input().dtype(), broadcast_shapes(op.inputs())}};
}

Results broadcast_for_kernel(const Node& op) {
  const Shape shape = op.output().shape();
  if (op.input().shape() == shape && op.inputs().back().shape() == shape) return {};
  return reapply(op, {broadcast_to(op.input(0), shape), broadcast_to(op.input(1), shape)});
}

Samples cumulative_samples(Sampler& make, std::size_t inputs) {
  const auto x = [&](const Ints& shape) {
    std::vector<std::optional<Tensor>> tensors(inputs);
    for (std::optional<Tensor>& tensor : tensors) tensor = make.floats(shape, -1.5, 1.5);
    return tensors;
  };
  Samples samples = {
      {x({5, 3})},
      {x({2, 5}), {{"axis", -1}, {"exclusive", true}}},
      {x({2, 3, 2}), {{"axis", 1}, {"reverse", true}}},
      {x({5}), {{"exclusive", true}, {"reverse", true}}},
      {x({0, 2})},
      {x({}), {}, "out of range"},
  };
  if (inputs == 2) {
    samples.push_back({{make.floats({}), make.floats({3, 4})}, {{"axis", 1}}});
    samples.push_back({{make.floats({3, 2}), make.floats({2})}});
  } else {
    samples.push_back({{Tensor::from<double>({5}, {2, 0, 3, 0, -1})}});
    samples.push_back({{make.integers({7}, -99, 99, int8)}});
  }
  return samples;
}

}  // namespace

Attrs cumulative_attrs(const CumulativeOptions& options) {
  return {
      {"axis", options.axis}, {"exclusive", bool(options.exclusive)}, {"reverse", options.reverse}};
}

OpDef cumulative(OpDef op, kernels::Cumulation kind) {
  op.attrs = {{"axis", AttrType::integer, 0},
              {"exclusive", AttrType::flag, false},
              {"reverse", AttrType::flag, false}};
  op.axes = {.carried = Carried::unnamed, .named = {"axis"}, .broadcasts = true};
  op.infer = infer_cumulative;
  op.kernel = [kind](Binding& node) {
    return kernels::cumulative_kernel(kind, node.input().dtype(),
                                      around_axis(node.input().shape(), node.axis()),
                                      node.flag("exclusive"), node.flag("reverse"));
  };
  op.lower = broadcast_for_kernel;
  op.samples = [inputs = op.inputs.size()](Sampler& make) {
    return cumulative_samples(make, inputs);
  };
  return op;
}

Var states_before(const Node& op) {
  return op.flag("exclusive") ? op.output() : reapply(op, op.inputs(), {{"exclusive", true}})[0];
}

// With c for these cotangents: c[i] = a[i+1] c[i+1] + the cotangent of the result that shows the
// state.
Var state_cotangents(const Backward& op) {
  const Var a = op.input();
  const CumulativeOptions back = {
      .axis = cumulated_axis(op), .exclusive = true, .reverse = !op.flag("reverse")};
  if (op.flag("exclusive")) return linear_recurrence(a, op.grad(), back);
  return op.grad() + linear_recurrence(a, a * op.grad(), back);
}

}  // namespace pullback::ops
