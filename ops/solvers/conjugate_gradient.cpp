#include <algorithm>
#include <cmath>

#include "ops/control/shared/control.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/differentiate.hpp"
#include "ops/kit/op.hpp"
#include "ops/solvers/shared/equation.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops::conjugate_gradient_op {
namespace {

Types infer(const Inference& op) {
  require_solvable(op.input(), "b");
  if (op.has("tolerance")) positive_attr(op, "tolerance");
  if (op.has("max_iterations")) count_attr(op, "max_iterations");
  for (const char* body : {"times", "preconditioner"}) {
    if (!op.has(body)) continue;
    const Types results = fit_body(op, body, types_of(op.inputs()));
    if (results.size() != 1) fail("{} gives {} results, not one.", body, results.size());
    require_like_unknown(body, results[0], op.input());
  }
  return {like(op.input())};
}

// From A x = b: A dx = db - dA x.
Tangents jvp(const Forward& op) {
  Var right = op.tangent(0);
  if (const Var change = change_by_shared(op, "times"); change.exists())
    right = right.exists() ? right - change : -change;
  return right.exists() ? reapply(op, joined({{&right, 1}, op.inputs().subspan(1)})) : Tangents();
}

// db solves A' db = dx. The method also converges for a matrix that is only nearly symmetric, so
// this does not take A for A'.
Gradients vjp(const Backward& op) {
  const auto transposed = [&](const Vars& v) {
    const Vars anywhere = independent(v);
    const Vars image = {evaluate_body(op, "times", anywhere[0])};
    BodyResults bodies = {{"times", or_zeros(pull_back(image, anywhere, v), v)}};
    if (op.has("preconditioner"))
      bodies.emplace_back("preconditioner", Vars{evaluate_body(op, "preconditioner", v[0])});
    return bodies;
  };
  const Var db = apply_solver(op.op().name, {op.grad()}, {like(op.input())}, transposed,
                              solver_options(op))[0];
  Gradients gradients = gradients_of_shared(op, "times", -db);
  gradients[0] = db;
  return gradients;
}

// It solves for b over its norm, so that no product leaves the dtype's range.
Results expand(const Node& op) {
  Graph& graph = op.graph();
  const double usual = op.input().dtype() == float64 ? 1e-12 : 1e-6;
  const double tolerance = op.has("tolerance") ? op.number("tolerance") : usual;
  const Var size = norm(op.input());
  const Var b = op.input() / where(size > 0, size, 1);
  const auto preconditioned = [&](Var r) {
    return op.has("preconditioner") ? evaluate_body(op, "preconditioner", r) : r;
  };

  enum : std::uint8_t { solution, residual, direction, energy, squares, iterations };
  const auto iterate = [&](const Vars& state) {
    const Var p = state[direction];
    const Var image = evaluate_body(op, "times", p);
    const Var length = state[energy] / sum(p * image);
    const Var r = state[residual] - length * image;
    const Var z = preconditioned(r);
    const Var next_energy = sum(r * z);
    return Vars{state[solution] + length * p,
                r,
                z + next_energy / state[energy] * p,
                next_energy,
                sum(r * r),
                state[iterations] + 1};
  };
  const Var first = preconditioned(b);
  const Dim bound = op.has("max_iterations") ? Dim(op.integer("max_iterations"))
                                             : element_count(b.shape()) * 10 + 100;
  const Vars last =
      while_loop({zeros_like(b), b, first, sum(b * first), sum(b * b), full(graph, int64, {}, 0)},
                 [&](const Vars& state) { return state[squares] > tolerance * tolerance; }, iterate,
                 {.max_iterations = bound});

  // The true residual keeps the rounding that the updated one has left behind, but no more.
  const Var left = norm(b - evaluate_body(op, "times", last[solution]));
  const Var holds =
      (last[squares] <= tolerance * tolerance) & (left <= tolerance + std::cbrt(resolution(b)));
  return {check_converged(
      last[solution] * size, holds,
      "conjugate_gradient did not converge: the residual's norm is {} of b's after {} iterations. "
      "The map must be linear, symmetric and positive definite. If it is, try a preconditioner, a "
      "looser tolerance or more max_iterations. If it ended before those, rounding has spoilt the "
      "result, which float64 may cure.",
      {left, last[iterations]})};
}

Samples samples(Sampler& make) {
  // A positive diagonal, plus a matrix of ones.
  const auto system = [](const Ints& shape, Attrs attrs = {}) {
    attrs.emplace_back("times", sample_body({shape, shape}, [](const Vars& x) {
                         return Vars{exp(x[1]) * x[0] + sum(x[0])};
                       }));
    return attrs;
  };
  const Subgraph jacobi =
      sample_body({{3}, {3}}, [](const Vars& x) { return Vars{x[0] / (exp(x[1]) + 1)}; });
  const Subgraph summed = sample_body({{3}}, [](const Vars& x) { return Vars{sum(x[0])}; });
  return {
      {{make.floats({2, 2}), make.floats({2, 2}, 0, 1)}, system({2, 2})},
      {{make.floats({3}), make.floats({3}, 0, 1)}, system({3}, {{"preconditioner", jacobi}})},
      {{make.floats({}), make.floats({})}, system({})},
      {{make.floats({0}), make.floats({0})}, system({0})},
      {{make.floats({3}), make.floats({3})},
       system({3}, {{"max_iterations", 1}}),
       "after 1 iterations"},
      {{make.floats({3})}, {{"times", summed}}, "must keep the dtype and the shape"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "conjugate_gradient",
      .summary = "The x that the symmetric, positive definite map `times` turns into b.",
      .inputs = {{"b", Role::any}, {"shared", Role::any, Arity::variadic}},
      .attrs = {{"times", AttrType::graph},
                {"preconditioner", AttrType::graph, Attr()},
                {"tolerance", AttrType::number, Attr()},
                {"max_iterations", AttrType::integer, Attr()}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .jvp = jvp,
      .expand = expand,
      .in_mode = [](const Node& op,
                    Mode mode) { return solver_in_mode(op, mode, 1, {like(op.input())}); },
      .samples = samples,
  };
}

}  // namespace pullback::ops::conjugate_gradient_op
