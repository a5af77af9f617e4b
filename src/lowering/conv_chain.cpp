#include "lowering/conv_chain.hpp"

#include <algorithm>

#include "kernels/conv/chain.hpp"
#include "lowering/clamp.hpp"
#include "lowering/lowered_op.hpp"
#include "lowering/packed_weights.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

// Calls `visit` on each number that describes a convolution over two axes.
template <class Visit>
void for_each_extent(kernels::ConvShape& conv, const Visit& visit) {
  conv.window.resize(2);
  for (std::int64_t* extent :
       {&conv.batch, &conv.input_channels, &conv.output_channels, &conv.groups}) {
    visit(*extent);
  }
  for (auto& [input, output, kernel, stride, dilation, before, after] : conv.window) {
    for (std::int64_t* extent : {&input, &output, &kernel, &stride, &dilation, &before, &after}) {
      visit(*extent);
    }
  }
}

Attrs chain_attrs(kernels::ConvChain chain) {
  Ints extents;
  for (kernels::ConvShape& conv : chain.convs) {
    for_each_extent(conv, [&](std::int64_t extent) { extents.push_back(extent); });
  }
  std::vector<double> bounds;
  for (const auto [low, high] : chain.clamps) bounds.insert(bounds.end(), {low, high});
  return {{"extents", extents}, {"bounds", bounds}};
}

kernels::ConvChain chain_of(const Node& op) {
  kernels::ConvChain chain;
  const Ints& extents = op.integers("extents");
  for (auto next = extents.begin(); next != extents.end();) {
    for_each_extent(chain.convs.emplace_back(), [&](std::int64_t& extent) { extent = *next++; });
  }
  const std::vector<double>& bounds = op.numbers("bounds");
  for (std::size_t i = 0; i < bounds.size(); i += 2) {
    chain.clamps.push_back({static_cast<float>(bounds[i]), static_cast<float>(bounds[i + 1])});
  }
  return chain;
}

const OpDef& conv_chain_op() {
  static const OpDef definition{
      .name = "conv_chain",
      .inputs = {{"x"},
                 {"w1"},
                 {"bias1", Role::value, Arity::optional},
                 {"w2", Role::value, Arity::optional},
                 {"bias2", Role::value, Arity::optional},
                 {"w3", Role::value, Arity::optional},
                 {"bias3", Role::value, Arity::optional}},
      .attrs = {{"extents", AttrType::integers}, {"bounds", AttrType::numbers}},
      .traits = {.epilogue = true},
      .infer = [](const Inference& op) -> Types {
        const kernels::ConvShape last = chain_of(op).convs.back();
        return {{float32,
                 {last.batch, last.window[0].output, last.window[1].output, last.output_channels}}};
      },
      .kernel =
          [](Binding& op) {
            const kernels::ConvChain chain = chain_of(op);
            double flops = 0;
            for (const kernels::ConvShape& conv : chain.convs) flops += conv_flops(conv);
            op.count_flops(flops);
            return with_scratch(op, kernels::conv_chain_kernel(chain, op.epilogue(), op.threads()));
          },
  };
  return definition;
}

}  // namespace

Results join_conv_chain(const Rewrite& op) {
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
  if (before.is("conv_chain")) {
    chain = chain_of(before);
  } else if (before.is("packed_conv") && !has_addend(before)) {
    chain.convs = {packed_conv_shape(before)};
  }
  const kernels::ConvShape next = packed_conv_shape(op);
  if (!kernels::may_follow(chain.convs, next) || before.output().shape() != op.input().shape()) {
    return {};
  }
  std::vector<Var> inputs;
  for (std::size_t i = 0; i <= 2 * chain.convs.size(); ++i) inputs.push_back(before.input(i));
  inputs.insert(inputs.end(), {op.input(1), op.input(2)});
  chain.convs.push_back(next);
  chain.clamps.push_back({static_cast<float>(bounds.low), static_cast<float>(bounds.high)});
  return apply_lowered(conv_chain_op(), inputs, chain_attrs(std::move(chain)));
}

}  // namespace pullback::ops
