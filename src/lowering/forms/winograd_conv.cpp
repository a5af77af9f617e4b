#include "graph/op_names.hpp"
#include "kernels/winograd/winograd.hpp"
#include "lowering/forms/packed_weights.hpp"
#include "lowering/invariance.hpp"
#include "lowering/lowered_op.hpp"
#include "lowering/rules.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

using ConvPass = kernels::winograd::Pass;

struct WinogradCall {
  kernels::ConvShape conv;
  Shape result;

  bool operator==(const WinogradCall&) const = default;
};

// The forward convolution that the node is, or is a gradient of.
kernels::ConvShape forward_conv(const Node& op) {
  const Var x = op.is(op::conv)                  ? op.input(0)
                : op.is(op::conv_backward_input) ? op.output()
                                                 : op.input(1);
  const Var w = op.is(op::conv_backward_weights) ? op.output() : op.input(1);
  return bound_conv(op, split_spatial(op, x), split_spatial(op, w));
}

OpDef define_winograd(std::string name, ConvPass pass, std::vector<InputSpec> inputs) {
  return {
      .name = std::move(name),
      .inputs = std::move(inputs),
      .traits = {.epilogue = true},
      .infer =
          [](const Inference& op) { return Types{{float32, payload_of<WinogradCall>(op).result}}; },
      .kernel =
          [pass](Binding& op) {
            const kernels::ConvShape shape = payload_of<WinogradCall>(op).conv;
            // Those of the direct method, so that the two can be compared.
            op.count_flops(conv_flops(shape));
            return with_scratch(
                op, kernels::winograd::kernel(pass, shape, op.threads(), op.epilogue()));
          },
  };
}

const OpDef& winograd_op(ConvPass pass) {
  const InputSpec bias{"bias", Role::value, Arity::optional};
  static const OpDef ops[] = {
      define_winograd("winograd_conv", ConvPass::forward, {{"x"}, {"w"}, bias}),
      define_winograd("winograd_conv_backward_input", ConvPass::input_gradient, {{"dy"}, {"w"}}),
      define_winograd("winograd_conv_backward_weights", ConvPass::weight_gradient, {{"dy"}, {"x"}}),
      define_winograd("packed_winograd_conv", ConvPass::packed_forward, {{"x"}, {"w"}, bias})};
  return ops[static_cast<std::size_t>(pass)];
}

}  // namespace

Results use_winograd(const Rewrite& op) {
  if (op.input().dtype() != float32) return {};
  const kernels::ConvShape shape = forward_conv(op);
  ConvPass pass = op.is(op::conv)                  ? ConvPass::forward
                  : op.is(op::conv_backward_input) ? ConvPass::input_gradient
                                                   : ConvPass::weight_gradient;
  // Fixed filters are packed, but not transformed, which would make them four times as large. They
  // come from main memory in each run, and the transform is a small part of the work.
  const bool packed =
      pass == ConvPass::forward && is_invariant(op.input(1)) && !is_invariant(op.input());
  if (packed) pass = ConvPass::packed_forward;
  if (!kernels::winograd::pays(pass, shape)) return {};
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  if (packed) inputs[1] = packed_filters(op);
  return apply_lowered(winograd_op(pass), inputs,
                       as_payload(WinogradCall{shape, op.output().shape()}));
}

}  // namespace pullback::ops
