#include <algorithm>

#include "graph/op_names.hpp"
#include "kernels/conv/chain.hpp"
#include "lowering/forms/clamp.hpp"
#include "lowering/forms/packed_weights.hpp"
#include "lowering/lowered_op.hpp"
#include "lowering/rules.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

const OpDef& conv_chain_op() {
  static const OpDef definition{
      .name = std::string(op::conv_chain),
      .inputs = {{"x"},
                 {"w1"},
                 {"bias1", Role::value, Arity::optional},
                 {"w2", Role::value, Arity::optional},
                 {"bias2", Role::value, Arity::optional},
                 {"w3", Role::value, Arity::optional},
                 {"bias3", Role::value, Arity::optional}},
      .traits = {.epilogue = true},
      .infer = [](const Inference& op) -> Types {
        const kernels::ConvShape last = payload_of<kernels::ConvChain>(op).convs.back();
        return {{float32,
                 {last.batch, last.window[0].output, last.window[1].output, last.output_channels}}};
      },
      .kernel =
          [](Binding& op) {
            const kernels::ConvChain chain = payload_of<kernels::ConvChain>(op);
            double flops = 0;
            for (const kernels::ConvShape& conv : chain.convs) flops += conv_flops(conv);
            op.count_flops(flops);
            return with_scratch(op, kernels::conv_chain_kernel(chain, op.epilogue(), op.threads()));
          },
  };
  return definition;
}

}  // namespace

Results chain_convolutions(const Rewrite& op) {
  if (!op.is_only_use(0) || has_addend(op)) return {};
  Epilogue::Bounds bounds = unbounded;
  Node before = op.input().producer();
  for (; before; before = before.input().producer()) {
    const std::optional<Epilogue::Bounds> inner = clamp_bounds(before);
    if (!inner) break;
    bounds = {std::clamp(inner->low, bounds.low, bounds.high),
              std::clamp(inner->high, bounds.low, bounds.high)};
  }
  kernels::ConvChain chain;
  if (before.is(op::conv_chain)) {
    chain = payload_of<kernels::ConvChain>(before);
  } else if (before.is(op::packed_conv) && !has_addend(before)) {
    chain.convs = {payload_of<kernels::ConvShape>(before)};
  }
  const kernels::ConvShape next = payload_of<kernels::ConvShape>(op);
  if (!kernels::may_follow(chain.convs, next) || before.output().shape() != op.input().shape()) {
    return {};
  }
  std::vector<Var> inputs;
  for (std::size_t i = 0; i <= 2 * chain.convs.size(); ++i) inputs.push_back(before.input(i));
  inputs.insert(inputs.end(), {op.input(1), op.input(2)});
  chain.convs.push_back(next);
  chain.clamps.push_back({static_cast<float>(bounds.low), static_cast<float>(bounds.high)});
  return apply_lowered(conv_chain_op(), inputs, as_payload(std::move(chain)));
}

}  // namespace pullback::ops
