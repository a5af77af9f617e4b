#include "ops/linalg/shared/polar_factor.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops {
namespace {

// Matrices, or their transposes.
struct Oriented {
  bool operator==(const Oriented&) const = default;
  Oriented flipped() const { return {matrices, !is_transposed}; }
  Var value() const { return is_transposed ? transposed(matrices) : matrices; }

  Var matrices;
  bool is_transposed = false;
};

// The order of axes in which the node's result has its input, if that is all that the node does.
std::optional<Ints> axis_order(const Node& node) {
  if (node.is(op::permute)) return permutation_of(node.output());
  Ints order(node.output().rank());
  std::iota(order.begin(), order.end(), 0);
  if (node.is(op::transpose)) {
    std::ranges::reverse(order);
  } else if (node.is(op::swap_axes)) {
    std::swap(order[node.axis("axis1")], order[node.axis("axis2")]);
  } else if (!(node.is(op::reshape) || node.is(op::sum_to) || node.is(op::identity)) ||
             node.input().shape() != node.output().shape()) {
    return {};
  }
  return order;
}

// Looks through the ops that transpose the matrices or change nothing.
Oriented at_source(Oriented x) {
  while (const Node node = x.matrices.producer()) {
    std::optional<Ints> order = axis_order(node);
    if (!order) break;
    const bool is_moved = !std::ranges::is_sorted(*order);
    if (is_moved) std::iter_swap(order->end() - 2, order->end() - 1);
    if (!std::ranges::is_sorted(*order)) break;
    x = {node.input(), x.is_transposed != is_moved};
  }
  return x;
}

// The terms of a sum, none of which is broadcast.
std::vector<Oriented> terms_of(Var total) {
  constexpr std::size_t most = 256;
  std::vector<Oriented> terms;
  for (std::vector<Oriented> pending = {{total}}; !pending.empty();) {
    const Oriented next = at_source(pending.back());
    pending.pop_back();
    const Node node = next.matrices.producer();
    if (node && node.is(op::add) && node.input(0).shape() == node.input(1).shape() &&
        terms.size() + pending.size() < most) {
      for (const Var term : node.inputs()) pending.push_back({term, next.is_transposed});
    } else {
      terms.push_back(next);
    }
  }
  return terms;
}

// g, if the term is g times `right`.
std::optional<Oriented> left_of(Oriented term, Oriented right) {
  const Node node = term.matrices.producer();
  if (!node || !node.is(op::matmul) || node.input(2).exists() || node.input(0).rank() < 2 ||
      node.input(1).rank() < 2)
    return {};
  const Oriented a = at_source({node.input(0), node.flag("transpose_a")});
  const Oriented b = at_source({node.input(1), node.flag("transpose_b")});
  if (term.is_transposed) return a.flipped() == right ? std::optional(b.flipped()) : std::nullopt;
  return b == right ? std::optional(a) : std::nullopt;
}

Var sum_of(const std::vector<Oriented>& terms) {
  Var total;
  for (const Oriented& term : terms) total = total.exists() ? total + term.value() : term.value();
  return total;
}

}  // namespace

// From a = u p = h u: h du + du p = da - u da' u, and that map is its own adjoint.
Var polar_factor_vjp(Var a, Var u, Var du) {
  const Var z = apply_op("polar_sylvester", {a, du - around_transpose(u, du, u)});
  // u' z is antisymmetric. A square a may have one tiny singular value, which inflates the
  // rounding in the symmetric part alone.
  return a.dim(-2) == a.dim(-1) ? 0.5 * (z - around_transpose(u, z, u)) : z;
}

SvdCotangents separate_polar_factor(const Backward& svd) {
  const SvdCotangents whole = {svd.grad(0), svd.grad(2), {}};
  if (!whole.du.exists() || !whole.dvh.exists()) return whole;
  std::vector<Oriented> of_u;
  std::vector<Oriented> of_vh = terms_of(whole.dvh);
  std::vector<Oriented> of_product;
  for (const Oriented& term : terms_of(whole.du)) {
    const std::optional<Oriented> g = left_of(term, {svd.output(2), true});
    const auto partner = std::ranges::find_if(of_vh, [&](const Oriented& other) {
      return g && left_of(other.flipped(), {svd.output(0)}) == g->flipped();
    });
    if (partner == of_vh.end()) {
      of_u.push_back(term);
    } else {
      of_vh.erase(partner);
      of_product.push_back(*g);
    }
  }
  if (of_product.empty()) return whole;
  return {sum_of(of_u), sum_of(of_vh), sum_of(of_product)};
}

}  // namespace pullback::ops
