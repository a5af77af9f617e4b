#include "kernels/normalized_max/normalized_max.hpp"
#include "graph/op_names.hpp"
#include "lowering/lowered_op.hpp"
#include "lowering/rules.hpp"
#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

struct Maxima {
  bool relu = false;
  std::int64_t groups = 1;
  bool share_ties = false;
  // The extents of a window; none if nothing is pooled.
  Ints window = {};

  bool operator==(const Maxima&) const = default;
};

// A normalisation, and the maxima that have been taken of it so far.
struct MaxChain : Maxima {
  // x, mean, multiplier and bias.
  std::vector<Var> operands;

  static MaxChain of(const Node& fused) {
    return {payload_of<Maxima>(fused), {fused.inputs().begin(), fused.inputs().begin() + 4}};
  }

  Shape result_shape() const {
    Shape shape = operands[0].shape();
    for (std::size_t i = 0; i < window.size(); ++i) shape[i + 1] = shape[i + 1] / window[i];
    shape.back() = shape.back() / groups;
    return shape;
  }

  kernels::NormalizedMax layer() const {
    const Ints x = to_ints(operands[0].shape());
    kernels::PoolShape pool{element_count(operands[0].shape()).value() / x.back(), x.back(), {}};
    for (std::size_t i = 0; i < window.size(); ++i) {
      pool.window.push_back({x[i + 1], x[i + 1] / window[i], window[i], window[i]});
      pool.batch /= x[i + 1];
    }
    return {pool, relu, groups, share_ties};
  }

  // Each of these takes in an op that follows, or its gradient, if the kernel can.

  bool absorb_relu() {
    relu = true;
    return groups == 1 && window.empty();
  }

  bool absorb_maxout(const Node& maxout) {
    if (groups > 1 || !window.empty() || maxout.axis() != operands[0].rank() - 1) return false;
    groups = maxout.integer("groups");
    share_ties = maxout.flag("share_ties");
    return groups <= kernels::most_normalized_groups;
  }

  bool absorb_pool(const Node& pool) {
    if (!window.empty() || pool.choice<Layout>("layout") != Layout::NHWC) return false;
    for (const auto& axis : bound_pool(pool, split_spatial(pool, operands[0])).window) {
      if (axis.stride != axis.kernel || axis.dilation != 1 || axis.pad_before != 0 ||
          axis.output * axis.kernel != axis.input) {
        return false;
      }
      window.push_back(axis.kernel);
    }
    // The kernel counts a window's taps in float32.
    return element_count(to_shape(window)).value() <= 1 << 24;
  }

  bool operator==(const MaxChain&) const = default;
};

const OpDef& normalized_max_op() {
  static const OpDef definition = {
      .name = std::string(op::normalized_max),
      .inputs = {{"x"}, {"mean"}, {"multiplier"}, {"bias"}},
      .traits = {.epilogue = true},
      .infer =
          [](const Inference& op) { return Types{{float32, MaxChain::of(op).result_shape()}}; },
      .kernel =
          [](Binding& op) {
            return with_scratch(
                op, kernels::normalized_max_kernel(MaxChain::of(op).layer(), op.epilogue()));
          },
  };
  return definition;
}

const OpDef& normalized_max_backward_op() {
  static const OpDef definition = {
      .name = "normalized_max_backward",
      .inputs = {{"x"}, {"mean"}, {"multiplier"}, {"bias"}, {"dy"}, {"scale"}, {"deviation"}},
      .traits = {.in_place = 0},
      .infer =
          [](const Inference& op) {
            return Types{like(op.input(0)), like(op.input(1)), like(op.input(1))};
          },
      .kernel =
          [](Binding& op) {
            return with_scratch(op,
                                kernels::normalized_max_backward_kernel(MaxChain::of(op).layer()));
          },
  };
  return definition;
}

// The chain that ends in this variable, if there is one.
std::optional<MaxChain> max_chain_to(Var end) {
  Node node = end.producer();
  if (!node) return {};
  if (node.is(op::normalized_max)) return MaxChain::of(node);
  const bool relu = node.is(op::relu);
  if (relu) node = node.input().producer();
  if (!node.is(op::centered_affine_channel) || end.dtype() != float32 ||
      element_count(end.shape()) == 0 ||
      (node.choice<Layout>("layout") != Layout::NHWC && end.rank() != 2)) {
    return {};
  }
  return MaxChain{{relu}, {node.inputs().begin(), node.inputs().end()}};
}

// The forward ops whose gradients lead to dy, as far back as they fit. dy becomes the gradient of
// their result.
std::optional<MaxChain> max_chain_behind(Var& dy) {
  std::optional<MaxChain> chain;
  for (;; dy = dy.producer().input()) {
    const Node node = dy.producer();
    const bool is_relu = node.is(op::relu_backward);
    const bool is_maxout = node.is(op::maxout_backward);
    if (!is_relu && !is_maxout && !node.is(op::max_pool_backward)) return chain;
    std::optional<MaxChain> longer = max_chain_to(node.input(1));
    if (!longer) return chain;
    // No step may be missing. Relu's gradient reads its result, which has relu in it already.
    const MaxChain before = chain.value_or(MaxChain{{is_relu && longer->relu}, longer->operands});
    if (*longer != before) return chain;
    if (is_relu && node.input(0).shape() != node.input(1).shape()) return chain;
    const bool fits = is_relu     ? longer->absorb_relu()
                      : is_maxout ? longer->absorb_maxout(node)
                                  : longer->absorb_pool(node);
    if (!fits) return chain;
    chain = longer;
  }
}

}  // namespace

Results fuse_normalized_max(const Rewrite& op) {
  std::optional<MaxChain> chain = max_chain_to(op.input());
  if (!chain || !(op.is(op::maxout) ? chain->absorb_maxout(op) : chain->absorb_pool(op))) return {};
  return apply_lowered(normalized_max_op(), chain->operands, as_payload<Maxima>(*chain));
}

Results fuse_normalized_max_backward(const Rewrite& op) {
  Var dy = op.input(0);
  const std::optional<MaxChain> chain = max_chain_behind(dy);
  if (!chain || chain->operands[0] != op.input(1) || chain->operands[1] != op.input(3) ||
      (op.choice<Layout>("layout") != Layout::NHWC && op.input().rank() != 2)) {
    return {};
  }
  std::vector<Var> inputs = chain->operands;
  inputs.insert(inputs.end(), {dy, op.input(2), op.input(4)});
  return apply_lowered(normalized_max_backward_op(), inputs, as_payload<Maxima>(*chain));
}

}  // namespace pullback::ops
