#include <algorithm>

#include "graph/frozen.hpp"
#include "graph/op_names.hpp"
#include "lowering/forms/recurrent_walk.hpp"
#include "lowering/rules.hpp"
#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/rnn/shared/recurrent_call.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops {
namespace recurrence {
namespace {

Var swap_time_and_batch(Var x) { return permute(x, {1, 0, 2}); }

Var as_rows(Var x) { return reshape(x, {x.dim(0) * x.dim(1), x.dim(2)}); }

bool is_all_zeros(Var x) {
  if (x.producer().is(op::broadcast_to)) x = x.producer().input();
  return is_fixed(x) && x.value() == Tensor(x.dtype(), x.value().shape());
}

// A loss that reads only some steps, such as the last, has a cotangent of zeros around them.
lowered::StepRange without_zero_steps(Var cotangent, std::int64_t time_axis) {
  const Node maker = cotangent.producer();
  const Shape& shape = cotangent.shape();
  if (maker.is(op::scatter) && maker.axis() == time_axis && maker.text("reduction") == "add" &&
      maker.flag("wrap") && is_all_zeros(maker.input(0))) {
    if (const std::optional<std::int64_t> step = fixed_index(maker.input(1), shape[time_axis]))
      return {reshape(maker.input(2), with_extent(shape, time_axis, 1)), *step};
  }
  if (maker.is(op::slice_backward) &&
      with_extent(maker.input().shape(), time_axis, shape[time_axis]) == shape) {
    const std::vector<AxisSlice> slices = axis_slices(maker, shape);
    if (std::ranges::all_of(slices, [](const AxisSlice& each) { return each.step == 1; }))
      return {maker.input(), slices[time_axis].first.value()};
  }
  return {cotangent, 0};
}

// The walks take either layout, so x is read where it lay before any swap of time and batch. The
// swaps that this puts on the results meet those that models have there.
class FusedLayer {
 public:
  FusedLayer(const Node& op, const Cell& cell, kernels::CellKind kind)
      : call_(op, cell, Form::layer),
        kind_(kind),
        swapped_(permutation_of(op.input(data)) == Ints{1, 0, 2}),
        batch_first_(call_.batch_first != swapped_),
        x_(relaid(op.input(data))) {}

  Results results() const {
    Vars outputs, hiddens, memories;
    for (std::int64_t index = 0; index < call_.directions(); ++index) {
      const lowered::Walked walked = walk(index);
      outputs.push_back(walked.output);
      hiddens.push_back(walked.hidden);
      memories.push_back(walked.memory);
    }
    Results results = {relaid(concat(outputs, -1)), call_.joined(hiddens)};
    if (kind_ == kernels::CellKind::lstm) results.push_back(call_.joined(memories));
    return results;
  }

  Results gradients() const {
    std::vector<Vars> parts(call_.end);
    for (std::int64_t index = 0; index < call_.directions(); ++index) {
      const Vars found = direction_gradients(index);
      for (std::size_t i = 0; i < std::min(found.size(), call_.end); ++i)
        parts[i].push_back(found[i]);
    }
    const Vars& dx = parts[data];
    Results results = {relaid(reshape(dx.size() == 1 ? dx[0] : dx[0] + dx[1], x_.shape()))};
    for (std::size_t i = input_weight; i < call_.end; ++i) {
      if (call_.op.input(i).exists()) results.push_back(call_.joined(parts[i]));
    }
    return results;
  }

 private:
  Var relaid(Var sequences) const { return swapped_ ? swap_time_and_batch(sequences) : sequences; }
  std::int64_t time_axis() const { return batch_first_ ? 1 : 0; }
  lowered::WalkOptions options(std::int64_t index) const {
    return {kind_, batch_first_, call_.is_reverse(index), call_.lengths};
  }

  lowered::Walked walk(std::int64_t index) const {
    const Var projected = reshape(call_.project(as_rows(x_), index),
                                  with_extent(x_.shape(), 2, call_.gates * call_.size));
    return lowered::recurrent_walk(projected, call_.part(hidden_weight, index),
                                   call_.part(hidden_bias, index), call_.part(hidden, index),
                                   call_.part(memory, index), options(index));
  }

  lowered::StepRange output_cotangent(std::int64_t index) const {
    if (!call_.cotangent(0).exists()) return {};
    const auto [steps, first] = without_zero_steps(relaid(call_.cotangent(0)), time_axis());
    return {narrow(steps, 2, index * call_.size, call_.size), first};
  }

  // Padding may hold anything, and a NaN there would reach the gradient of the input weight.
  Var unpadded_x() const {
    if (!call_.lengths.exists()) return x_;
    const Var running = unsqueeze(sequence_mask(call_.lengths, x_.dim(time_axis())), -1);
    return where(batch_first_ ? running : swap_time_and_batch(running), x_, 0);
  }

  // In the order of the inputs.
  Vars direction_gradients(std::int64_t index) const {
    const lowered::Walked walked = walk(index);
    const lowered::WalkGradients d = lowered::recurrent_walk_backward(
        walked, call_.part(hidden_weight, index), output_cotangent(index),
        call_.part(call_.cotangent(1), hidden, index),
        call_.part(call_.cotangent(2), memory, index), options(index));
    const Var projected = as_rows(d.projected);
    const Var recurrent = as_rows(d.recurrent);
    return {matmul(projected, call_.part(input_weight, index)),
            matmul(projected, as_rows(unpadded_x()), {.transpose_a = true}),
            matmul(recurrent, as_rows(walked.previous), {.transpose_a = true}),
            sum(projected, {0}),
            sum(recurrent, {0}),
            d.hidden,
            d.memory};
  }

  Call call_;
  kernels::CellKind kind_;
  bool swapped_, batch_first_;
  Var x_;
};

std::optional<FusedLayer> fused(const Node& op) {
  const Cell cell = is_one_of(op, {op::lstm, op::lstm_backward}) ? lstm_equations()
                    : is_one_of(op, {op::gru, op::gru_backward}) ? gru_equations()
                                                                 : rnn_equations();
  const std::optional<kernels::CellKind> kind = cell.kernel_kind(op);
  if (!kind) return {};
  return FusedLayer(op, cell, *kind);
}

}  // namespace
}  // namespace recurrence

Results fuse_recurrence(const Rewrite& op) {
  const auto layer = recurrence::fused(op);
  return layer ? layer->results() : Results();
}

Results fuse_recurrence_backward(const Rewrite& op) {
  const auto layer = recurrence::fused(op);
  return layer ? layer->gradients() : Results();
}

}  // namespace pullback::ops
