#include "lowering/winograd_conv.hpp"

#include "lowering/lowered_op.hpp"
#include "lowering/packed_weights.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

kernels::ConvShape winograd_shape(const Binding& op, ConvPass pass) {
  const Ints x = pass == ConvPass::input_gradient ? op.output_shape()
                                                  : op.input_shape(is_forward(pass) ? 0 : 1);
  const Ints y = is_forward(pass) ? op.output_shape() : op.input_shape();
  const Ints pads = to_ints(op.dims("pads_before"));
  return {x[0],
          x[3],
          y[3],
          1,
          {{.input = x[1], .output = y[1], .kernel = 3, .pad_before = pads[0]},
           {.input = x[2], .output = y[2], .kernel = 3, .pad_before = pads[1]}}};
}

OpDef define_winograd(std::string name, ConvPass pass, std::vector<InputSpec> inputs) {
  return {
      .name = std::move(name),
      .inputs = std::move(inputs),
      .attrs = {{"shape", AttrType::dims}, {"pads_before", AttrType::dims}},
      .traits = {.epilogue = true},
      .infer = [](const Inference& op) { return Types{{float32, op.dims("shape")}}; },
      .kernel =
          [pass](Binding& op) {
            const kernels::ConvShape shape = winograd_shape(op, pass);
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

Results lower_to_winograd(const Node& op, ConvPass pass, const kernels::ConvShape& shape) {
  if (!is_optimizing(op) || op.input().dtype() != float32) return {};
  // Fixed filters are packed, but not transformed, which would make them four times as large. They
  // come from main memory in each run, and the transform is a small part of the work.
  const bool packed =
      pass == ConvPass::forward && is_invariant(op.input(1)) && !is_invariant(op.input());
  if (packed) pass = ConvPass::packed_forward;
  if (!kernels::winograd::pays(pass, shape)) return {};
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  if (packed) inputs[1] = packed_filters(op);
  return apply_lowered(
      winograd_op(pass), inputs,
      {{"shape", op.output().shape()},
       {"pads_before", Ints{shape.window[0].pad_before, shape.window[1].pad_before}}});
}

}  // namespace pullback::ops
