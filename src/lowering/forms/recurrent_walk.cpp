#include "lowering/forms/recurrent_walk.hpp"

#include "kernels/recurrent/walk.hpp"
#include "lowering/forms/packed_weights.hpp"
#include "lowering/lowered_op.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops::lowered {
namespace {

using kernels::CellKind;

Var pack_step_weight(Var weight, bool transposed) {
  return packed_matrices(weight, {1, weight.dim(0), weight.dim(1)}, transposed);
}

struct Walk {
  kernels::WalkShape shape;
  // For the gradient: the first step that has a cotangent.
  std::int64_t first_step;

  bool operator==(const Walk&) const = default;
};

const kernels::WalkShape& walk_shape(const Node& op) { return payload_of<Walk>(op).shape; }

Type type_or_empty(bool present, const Type& type) {
  return present ? type : Type{type.dtype, {0}};
}

// The results that both walks end with.
Types with_state_types(Types types, const Node& op) {
  const kernels::WalkShape shape = walk_shape(op);
  const Type state = {op.input().dtype(), {shape.batch, shape.size}};
  types.insert(types.end(), {state, type_or_empty(shape.cell == CellKind::lstm, state)});
  return types;
}

Types infer_walk(const Inference& op) {
  const kernels::WalkShape shape = walk_shape(op);
  const Type steps = {op.input().dtype(), with_extent(op.input().shape(), 2, shape.size)};
  return with_state_types(
      {like(op.input()), steps, type_or_empty(keeps_memo(shape.cell), steps), steps}, op);
}

Types infer_walk_backward(const Inference& op) {
  const Type gates = like(op.input());
  return with_state_types({gates, type_or_empty(walk_shape(op).cell == CellKind::gru, gates)}, op);
}

Kernel bind_walk(Binding& op, kernels::ScratchKernel kernel) {
  op.count_flops(2 * static_cast<double>(element_count(op.input().shape()).value()) *
                 static_cast<double>(walk_shape(op).size));
  return with_scratch(op, std::move(kernel));
}

Kernel walk_forward_kernel(Binding& op) {
  return bind_walk(op, kernels::walk_kernel(op.input().dtype(), walk_shape(op), op.threads()));
}

Kernel walk_backward_kernel(Binding& op) {
  const kernels::WalkShape shape = walk_shape(op);
  const Var d_output = op.input(5);
  const kernels::Range steps = {
      payload_of<Walk>(op).first_step,
      d_output.exists() ? d_output.dim(shape.batch_first ? 1 : 0).value() : 0};
  return bind_walk(op, kernels::walk_back_kernel(op.input().dtype(), shape, steps, op.threads()));
}

// Completes either op. Their first three inputs are alike.
OpDef walk_op(OpDef op, std::initializer_list<const char*> optional) {
  op.inputs = {{"gates"}, {"weight"}, {"lengths", Role::index, Arity::optional}};
  for (const char* name : optional) op.inputs.push_back({name, Role::value, Arity::optional});
  op.traits.in_place = 0;
  return op;
}

// `gates` has one value per step and gate.
auto walk_payload(Var gates, const WalkOptions& options, std::int64_t first_step = 0) {
  const Ints shape = to_ints(gates.shape());
  return as_payload(Walk{{.cell = options.cell,
                          .time = shape[options.batch_first ? 1 : 0],
                          .batch = shape[options.batch_first ? 0 : 1],
                          .size = shape[2] / gate_count(options.cell),
                          .batch_first = options.batch_first,
                          .reverse = options.reverse},
                         first_step});
}

}  // namespace

Walked recurrent_walk(Var projected, Var weight, Var bias, Var hidden, Var memory,
                      const WalkOptions& options) {
  static const OpDef op =
      walk_op({.name = "recurrent_walk", .infer = infer_walk, .kernel = walk_forward_kernel},
              {"hidden", "memory", "bias"});
  const Results results = apply_lowered(
      op, {projected, pack_step_weight(weight, true), options.lengths, hidden, memory, bias},
      walk_payload(projected, options));
  return {results[0], results[1], results[2], results[3], results[4], results[5]};
}

WalkGradients recurrent_walk_backward(const Walked& walked, Var weight, const StepRange& d_output,
                                      Var d_hidden, Var d_memory, const WalkOptions& options) {
  static const OpDef op = walk_op({.name = "recurrent_walk_backward",
                                   .infer = infer_walk_backward,
                                   .kernel = walk_backward_kernel},
                                  {"d_hidden", "d_memory", "d_output", "previous", "memo"});
  const Results results =
      apply_lowered(op,
                    {walked.gates, pack_step_weight(weight, false), options.lengths, d_hidden,
                     d_memory, d_output.steps, walked.previous, walked.memo},
                    walk_payload(walked.gates, options, d_output.first));
  return {results[0], results[options.cell == CellKind::gru ? 1 : 0], results[2], results[3]};
}

}  // namespace pullback::ops::lowered
