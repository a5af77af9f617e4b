#include "ops/linalg/shared/cotangent_support.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/build.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops {
namespace {

bool is_factor(Var x) { return is_one_of(x.producer(), {op::eigh, op::svd, op::qr}); }

// What is behind a body or its argument cannot be seen from here.
bool may_be_values(Var x) {
  const Node node = x.producer();
  if (!node) return x.kind() == VarKind::input && Access::data(x).name_is_generated;
  if (is_factor(x)) return x == node.output(node.is(op::eigh) ? 0 : 1);
  return std::ranges::any_of(Access::data(node).attrs, [](const Attr& attr) {
    return std::holds_alternative<Subgraph>(attr.value());
  });
}

// A transposition pulls back zeros without an origin, and then differentiates by them.
bool may_be_direction(Var x) {
  const Node node = x.producer();
  return is_one_of(node, {op::full}) && node.number("value") == 0 && !is_gradient_node(node);
}

// Whether x changes with a variable for which `matches` holds. It does not look behind factors.
template <class Predicate>
bool changes_with(Var x, const Predicate& matches) {
  std::unordered_set<Var> seen;
  for (std::vector<Var> pending = {x}; !pending.empty();) {
    const Var next = pending.back();
    pending.pop_back();
    if (!next.exists() || !is_floating(next.dtype()) || !seen.insert(next).second) continue;
    if (matches(next)) return true;
    const Node node = next.producer();
    if (!node || is_factor(next) || !node.op().no_gradient.empty()) continue;
    pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
  }
  return false;
}

// Follows zeros through the last ops that made a cotangent. A support lies in [0, 1], and none
// stands for all ones.
class SupportFinder {
 public:
  explicit SupportFinder(Var a) : a_(a) {}

  Var find(Var x, int depth = 48) {
    if (const auto known = found_.find(x); known != found_.end()) return known->second;
    const Var support = x.producer() && depth > 0 ? of_result(x, depth - 1) : of_value(x);
    const bool fits = !support.exists() || support.shape() == x.shape();
    return found_[x] = fits ? support : broadcast_to(support, x.shape());
  }

  static Var or_ones(Var support, Var x) { return support.exists() ? support : ones_like(x); }

 private:
  Var of_value(Var x) const {
    const bool may_change = changes_with(x, [&](Var source) {
      return source == a_ || is_factor(source) || may_be_values(source) || may_be_direction(source);
    });
    return may_change ? Var() : where(equal(x, 0), x, 1);
  }

  static Var both(Var a, Var b) { return !a.exists() ? b : !b.exists() ? a : a * b; }

  // The node again, on the supports of its floating-point inputs.
  Var rearranged(Var x, int depth) {
    const Node node = x.producer();
    std::vector<Var> inputs(node.inputs().begin(), node.inputs().end());
    bool has_zeros = node.is(op::slice_backward);
    for (Var& input : inputs) {
      if (!input.exists() || !is_floating(input.dtype())) continue;
      const Var support = find(input, depth);
      has_zeros |= support.exists();
      input = or_ones(support, input);
    }
    if (!has_zeros) return {};
    const auto position = std::ranges::find(node.outputs(), x) - node.outputs().begin();
    return minimum(reapply(node, inputs)[position], 1);
  }

  // The rows or columns of a product that one operand leaves empty.
  Var of_factor(const Node& product, std::size_t side, int depth) {
    const Var support = find(product.input(side), depth);
    if (!support.exists()) return {};
    const bool is_transposed = product.flag(side == 0 ? "transpose_a" : "transpose_b");
    const Var used = minimum(sum(support, {(side == 0) != is_transposed ? -1 : -2}), 1);
    return side == 0 ? as_column(used) : as_row(used);
  }

  Var of_result(Var x, int depth) {
    const Node node = x.producer();
    const auto input = [&](std::size_t i) { return find(node.input(i), depth); };
    if (x == a_ || (node.is(op::cast) && !is_floating(node.input().dtype()))) return of_value(x);
    if (is_one_of(node, {op::broadcast_to,
                         op::cast,
                         op::concat,
                         op::cumsum,
                         op::gather,
                         op::identity,
                         op::move_axes,
                         op::narrow,
                         op::pad_backward,
                         op::permute,
                         op::reshape,
                         op::reverse,
                         op::roll,
                         op::scatter,
                         op::scatter_along_axis,
                         op::scatter_nd,
                         op::slice,
                         op::slice_backward,
                         op::split,
                         op::squeeze,
                         op::stack,
                         op::sum,
                         op::sum_to,
                         op::swap_axes,
                         op::take_along_axis,
                         op::transpose,
                         op::tril,
                         op::triu,
                         op::unsqueeze,
                         op::unstack,
                         op::where}))
      return rearranged(x, depth);
    if (is_one_of(node, {op::check_determined, op::div, op::neg}) ||
        (node.op().traits.elementwise && node.op().name.ends_with("_backward")))
      return input(0);
    if (node.is(op::relu) || (node.is(op::maximum) && literal_of(node.input(1)) == 0))
      return cast(~(node.input() < 0), x.dtype());
    if (node.is(op::mul)) {
      const Var left = input(0);
      return both(left, input(1));
    }
    if (is_one_of(node, {op::add, op::sub})) {
      if (!input(0).exists() || !input(1).exists()) return {};
      return maximum(input(0), input(1));
    }
    if (node.is(op::matmul) && !node.input(2).exists() && node.input(0).rank() > 1 &&
        node.input(1).rank() > 1) {
      const Var rows = of_factor(node, 0, depth);
      return both(rows, of_factor(node, 1, depth));
    }
    return of_value(x);
  }

  Var a_;
  std::unordered_map<Var, Var> found_;
};

}  // namespace

Var cotangent_support(Var cotangent, Var a) {
  return SupportFinder::or_ones(SupportFinder(a).find(cotangent), cotangent);
}

bool follows_values(Var x, Var a) {
  return changes_with(x, [&](Var source) { return source == a || may_be_values(source); });
}

}  // namespace pullback::ops
