#include <algorithm>

#include "graph/op_names.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/normalization/shared/layer_normalization.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "passes/patterns/patterns.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::ops {
namespace {

bool is_kept_mean(const Node& op) { return op.is(op::mean) && op.flag("keepdims"); }

// Whether the node is the op `name`, or the same power written as pow.
bool is_root(const Node& op, std::string_view name, double exponent) {
  return op.is(name) || (op.is(op::pow) && literal_of(op.input(1)) == exponent);
}

// What the operand on that side divides the other by the square root of; none if it does not.
Var radicand_of(const Node& op, std::size_t side) {
  Node root = op.input(side).producer();
  if (op.is(op::div)) return side == 1 && is_root(root, "sqrt", 0.5) ? root.input() : Var();
  if (is_root(root, "rsqrt", -0.5)) return root.input();
  if (!root.is(op::reciprocal) && !(root.is(op::div) && literal_of(root.input()) == 1)) return {};
  root = root.inputs().back().producer();
  return is_root(root, "sqrt", 0.5) ? root.input() : Var();
}

// x - mean(x) over these axes gives x, and anything else none.
Var uncentered(Var deviation, const Ints& axes) {
  const Node difference = deviation.producer();
  if (!difference.is(op::sub)) return {};
  const Node center = difference.input(1).producer();
  const bool matches =
      is_kept_mean(center) && center.input() == difference.input() && reduced_axes(center) == axes;
  return matches ? center.input() : Var();
}

// Rows are the last axes. A single other axis, such as the channels of an image, is moved there.
Var normalized_over(Var deviation, const Ints& axes, double epsilon) {
  const std::int64_t rank = deviation.rank();
  const std::int64_t first = rank - std::ssize(axes);
  if (axes.empty() || (axes.front() != first && axes.size() > 1)) return {};
  Ints perm = all_axes(rank);
  if (axes.front() != first)
    std::rotate(perm.begin() + axes[0], perm.begin() + axes[0] + 1, perm.end());
  const Var x = uncentered(deviation, axes);
  const Var rows = permute(x.exists() ? x : deviation, perm);
  const LayerNormOptions options{first, epsilon};
  return permute(x.exists() ? layer_norm(rows, {}, {}, options) : rms_norm(rows, {}, {}, options),
                 inverse(perm));
}

// Gives a normalisation among the operands the other one as its input of that index.
Results absorb_into_normalization(const Rewrite& op, std::size_t index) {
  for (const std::size_t side : {0U, 1U}) {
    const Node norm = op.input(side).producer();
    if (!(norm.is(op::layer_norm) || norm.is(op::rms_norm)) || norm.inputs().size() > index ||
        !op.is_only_use(side))
      continue;
    const Shape row = normalized_shape(norm);
    const Var given = op.input(1 - side);
    if (given.rank() < std::ssize(row) || given.rank() > norm.input().rank()) continue;
    Shape padded = row;
    padded.insert(padded.begin(), given.rank() - row.size(), 1);
    if (given.shape() != padded) continue;
    std::vector<Var> inputs = {norm.input(), norm.input(1), Var()};
    inputs[index] = reshape(given, row);
    return reapply(norm, inputs);
  }
  return {};
}

}  // namespace

Results recognize_normalization(const Rewrite& op) {
  for (const std::size_t side : {0U, 1U}) {
    const Var radicand = radicand_of(op, side);
    const Var deviation = op.input(1 - side);
    if (!radicand.exists() || !radicand.producer().is(op::add) || !op.is_only_use(side) ||
        deviation.shape() != op.output().shape())
      continue;
    for (const std::size_t term : {0U, 1U}) {
      const Node power = radicand.producer().input(term).producer();
      const std::optional<double> epsilon = literal_of(radicand.producer().input(1 - term));
      if (!is_kept_mean(power) || !(epsilon >= 0)) continue;
      const Node squares = power.input().producer();
      if (!(squares.is(op::square) || squares.is(op::mul)) || squares.input() != deviation ||
          squares.inputs().back() != deviation)
        continue;
      if (const Var y = normalized_over(deviation, reduced_axes(power), *epsilon); y.exists())
        return {y};
    }
  }
  return {};
}

Results absorb_normalization_scale(const Rewrite& op) { return absorb_into_normalization(op, 1); }

Results absorb_normalization_bias(const Rewrite& op) { return absorb_into_normalization(op, 2); }

}  // namespace pullback::ops
