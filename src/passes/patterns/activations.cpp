// GELU is written in many ways, so sums and products are multiplied out before they are compared.
#include <algorithm>
#include <array>
#include <cmath>

#include "graph/containers.hpp"
#include "graph/op_names.hpp"
#include "ops/activation/shared/gelu.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"
#include "passes/patterns/patterns.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback::ops {
namespace {

// The coefficients of x^i gate^j at [j][i].
using GatePolynomial = std::array<std::array<double, 4>, 2>;

std::optional<GatePolynomial> multiplied_out(const GatePolynomial& a, const GatePolynomial& b) {
  GatePolynomial product{};
  for (std::size_t i = 0; i < 8; ++i) {
    for (std::size_t j = 0; j < 8; ++j) {
      const double term = a[i / 4][i % 4] * b[j / 4][j % 4];
      if (term == 0) continue;
      if (i / 4 + j / 4 > 1 || i % 4 + j % 4 > 3) return {};
      product[i / 4 + j / 4][i % 4 + j % 4] += term;
    }
  }
  return product;
}

std::optional<GatePolynomial> as_polynomial(Var y, Var x, Var gate, int depth = 6) {
  if (y == x) return GatePolynomial{{{0, 1}, {}}};
  if (y == gate) return GatePolynomial{{{}, {1}}};
  if (const std::optional<double> literal = literal_of(y)) return GatePolynomial{{{*literal}, {}}};
  const Node op = y.producer();
  const bool is_quotient = op.is(op::div) && literal_of(op.input(1));
  if (depth == 0 || !(is_quotient || op.is(op::add) || op.is(op::mul) || op.is(op::square)))
    return {};
  const auto a = as_polynomial(op.input(), x, gate, depth - 1);
  auto b = a ? as_polynomial(op.inputs().back(), x, gate, depth - 1) : a;
  if (!b) return {};
  if (is_quotient) (*b)[0][0] = 1 / (*b)[0][0];
  if (!op.is(op::add)) return multiplied_out(*a, *b);
  for (std::size_t i = 0; i < 8; ++i) (*b)[i / 4][i % 4] += (*a)[i / 4][i % 4];
  return b;
}

// Whether y is that polynomial, but for the rounding of its literals.
bool is_polynomial(Var y, Var x, Var gate, const GatePolynomial& wanted) {
  const double tolerance = y.dtype() == float64 ? 1e-15 : y.dtype() == float32 ? 5e-7 : 2e-3;
  const auto is_near = [&](double a, double b) { return std::abs(a - b) <= tolerance * b; };
  const std::optional<GatePolynomial> found = as_polynomial(y, x, gate);
  return found && std::ranges::equal((*found)[0], wanted[0], is_near) &&
         std::ranges::equal((*found)[1], wanted[1], is_near);
}

using Terms = detail::SmallVector<Var, 15>;

// Lists y and what its sums and products are made of.
void list_terms(Var y, int depth, Terms& terms) {
  terms.push_back(y);
  const Node op = y.producer();
  if (depth == 0 || !(op.is(op::mul) || op.is(op::add) || op.is(op::div))) return;
  for (const Var input : op.inputs()) list_terms(input, depth - 1, terms);
}

std::optional<GeluApproximation> gelu_form(Var y, Var x, Var gate) {
  if (x.shape() != y.shape() || !is_polynomial(y, x, gate, {{{0, 0.5}, {0, 0.5}}})) return {};
  const Node op = gate.producer();
  const bool exact = op.is(op::erf);
  const GatePolynomial argument =
      exact ? GatePolynomial{{{0, 1 / std::numbers::sqrt2}, {}}}
            : GatePolynomial{{{0, gelu_linear, 0, gelu_linear * gelu_cubic}, {}}};
  if (!is_polynomial(op.input(), x, Var(), argument)) return {};
  return exact ? GeluApproximation::none : GeluApproximation::tanh;
}

}  // namespace

Results recognize_gelu(const Rewrite& op) {
  Terms terms;
  list_terms(op.output(), 3, terms);
  for (const Var gate : terms) {
    // The gate's argument is a polynomial in x.
    if (!is_one_of(gate.producer(), {op::erf, op::tanh}) ||
        !is_one_of(gate.producer().input().producer(), {op::mul, op::div, op::add}))
      continue;
    for (const Var x : terms) {
      const auto is_spent = [&](std::size_t side) {
        return op.is_only_use(side) || op.input(side) == x || literal_of(op.input(side));
      };
      if (x == op.output() || !is_spent(0) || !is_spent(1)) continue;
      if (const auto form = gelu_form(op.output(), x, gate)) return {gelu(x, {*form})};
    }
  }
  return {};
}

Results recognize_silu(const Rewrite& op) {
  for (const std::size_t side : {0U, 1U}) {
    const Node gate = op.input(side).producer();
    if (gate.is(op::sigmoid) && gate.input() == op.input(1 - side) && op.is_only_use(side))
      return {silu(gate.input())};
  }
  return {};
}

}  // namespace pullback::ops
