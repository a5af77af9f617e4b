#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/control/shared/control.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/solvers/shared/equation.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops::find_root_op {
namespace {

// The body `function` gives the residual at z, and `jacobian` its derivative by z.
Types infer(const Inference& op) {
  const Var guess = op.input();
  require_solvable(guess, "the guess");
  if (op.has("tolerance")) positive_attr(op, "tolerance");
  count_attr(op, "max_iterations");
  const Dim n = element_count(guess.shape());
  for (const auto& [body, count] : {std::pair{"function", n}, {"jacobian", n * n}}) {
    const Types results = fit_body(op, body, types_of(op.inputs()));
    if (results.size() != 1) fail("the {} gives {} results, not one.", body, results.size());
    if (results[0].dtype != guess.dtype() || differ(element_count(results[0].shape), count)) {
      fail("the {} turns {} into {}, but must keep the dtype and give {} elements.", body, guess,
           results[0], count);
    }
  }
  return {like(guess)};
}

Var as_vector(Var x) { return reshape(x, {element_count(x.shape())}); }

Var residual_at(const Node& op, Var z) {
  return as_vector(evaluate_body(op, "function", reshape(z, op.input().shape())));
}

Var jacobian_at(const Node& op, Var z) {
  const Dim n = element_count(z.shape());
  return reshape(evaluate_body(op, "jacobian", reshape(z, op.input().shape())), {n, n});
}

Var divided_by(Var vector, Var matrix) {
  return matrix.dim(0) == 1 ? vector / as_vector(matrix) : solve(matrix, vector);
}

// f(z, p) = 0 holds as p moves, so J dz + df = 0.
Tangents jvp(const Forward& op) {
  const Var change = change_by_shared(op, "function");
  if (!change.exists()) return {};
  const Var z = op.output();
  return {reshape(-divided_by(as_vector(change), jacobian_at(op, z)), z.shape())};
}

Gradients vjp(const Backward& op) {
  const Var weights = divided_by(as_vector(op.grad()), transpose(jacobian_at(op, op.output())));
  const Shape& shape = op.subgraph("function")->outputs()[0].shape();
  return gradients_of_shared(op, "function", reshape(-weights, shape));
}

struct NewtonStep {
  Var step, is_regular;
};

// Where the Jacobian is singular, the steepest descent of the residual. Where even that fails, any
// step may lead to a better place.
NewtonStep newton_step(Var z, Var residual, Var jacobian) {
  Var step, is_regular;
  if (z.dim(0) == 1) {
    step = -divided_by(residual, jacobian);
    is_regular = all(is_finite(jacobian));
  } else {
    is_regular = is_finite(slogdet(jacobian).log_abs);
    const Var slope = matmul(residual, jacobian);
    const Var descent = slope * square(norm(slope) / norm(matmul(jacobian, slope)));
    step = -solve(where(is_regular, jacobian, eye(z.graph(), z.dim(0), {.dtype = z.dtype()})),
                  where(is_regular, residual, descent));
  }
  const Var is_usable = all(is_finite(step)) & all(is_finite(jacobian));
  return {where(is_usable, step, 0.01 * (1 + abs(z))), is_regular & is_usable};
}

struct Trial {
  Var z, residual, is_better, is_whole;
};

// Halves the step until the residual falls by a little of what the slope promises, or the step is
// lost in rounding.
Trial search_line(const Node& op, Var z, Var residual, Var units, const NewtonStep& newton,
                  Var is_last) {
  const Var step = newton.step;
  const Var promised = cast(newton.is_regular, z.dtype()) * 1e-4;
  const Var before = norm(residual / units);
  const Var shortest = maximum(resolution(z) * norm(z) / norm(step), 1e-30);
  const auto falls_short = [&](const Vars& state) {
    const Var part = state[0];
    return ~(norm(state[1] / units) < (1 - promised * part) * before) & (part > shortest) &
           ~is_last;
  };
  const auto halve = [&](const Vars& state) {
    const Var part = state[0] / 2;
    return Vars{part, residual_at(op, z + part * step)};
  };
  const Vars found = while_loop({full(op.graph(), z.dtype(), {}, 1), residual_at(op, z + step)},
                                falls_short, halve);
  return {z + found[0] * step, found[1], norm(found[1] / units) < before, equal(found[0], 1)};
}

// Whether the residual has turned around a little beyond the step's end.
Var turns_beyond(const Node& op, Var z, Var residual, Var units, Var step, double tolerance) {
  const Var reach = maximum(8, std::max(tolerance, 16 * resolution(z)) * norm(z) / norm(step));
  const Var here = residual / units;
  return sum(here / norm(here) * (residual_at(op, z + reach * step) / units)) < 0;
}

// A short Newton step suggests that a root is near, whatever the scale of f. But steps are short
// beside a pole too, so the residual must turn around there, or have fallen to its rounding, or the
// steps must be shrinking, as they do at a multiple root. An element at zero never gets a step that
// is short beside it, and rounding may stop the progress before any does.
Results expand(const Node& op) {
  Graph& graph = op.graph();
  const Var guess = as_vector(op.input());
  const double usual = guess.dtype() == float64 ? 1e-10 : 1e-5;
  const double tolerance = op.has("tolerance") ? op.number("tolerance") : usual;
  const double rough = std::sqrt(std::max(tolerance, usual));
  const Var first = residual_at(op, guess);
  const Var first_size = norm(first);

  enum : std::uint8_t { point, residual, iterations, last_step, shrinks, goes_on, has_converged };
  const auto iterate = [&](const Vars& state) {
    const Var z = state[point];
    const Var jacobian = jacobian_at(op, z);
    // Each equation counts in units of its slopes, so their scales do not matter.
    const Var slopes = sum(abs(jacobian), 1);
    const Var units = where((slopes > 0) & is_finite(slopes), slopes, 1);
    const NewtonStep newton = newton_step(z, state[residual], jacobian);
    const Var step = newton.step;
    const auto is_within = [&](Var bound) { return newton.is_regular & all(abs(step) <= bound); };
    const Var is_short = is_within(tolerance * abs(z));
    const Trial trial = search_line(op, z, state[residual], units, newton, is_short);
    const Var moves = trial.is_better | (is_short & all(is_finite(trial.residual)));
    const Var left = where(moves, trial.residual, state[residual]);
    const Var size = norm(left);
    const Var is_shrinking = where(
        trial.is_better, trial.is_whole & (norm(step) < 0.99 * state[last_step]), state[shrinks]);

    const Var may_end = is_short | (~trial.is_better & is_within(rough * (1 + abs(z))));
    const auto is_credible = [&] {
      return Vars{is_shrinking | (size <= 100 * resolution(z) * first_size) |
                  turns_beyond(op, z, state[residual], units, step, tolerance)};
    };
    const Var ends = equal(size, 0) | cond(may_end, is_credible, [&] { return Vars{may_end}; })[0];
    const Var nears_zero = is_shrinking & is_within(resolution(z) * max(abs(guess)));
    return Vars{where(moves, trial.z, z),
                left,
                state[iterations] + 1,
                norm(step),
                is_shrinking,
                trial.is_better & ~ends,
                ends | nears_zero};
  };
  const Var none = full(graph, guess.dtype(), {}, 0);
  const Vars last = while_loop({guess, first, full(graph, int64, {}, 0), none, none > 0,
                                first_size > 0, equal(first_size, 0)},
                               [](const Vars& state) { return state[goes_on]; }, iterate,
                               {.max_iterations = op.integer("max_iterations")});
  const Var root = check_converged(
      last[point], last[has_converged],
      "find_root did not converge: the residual's norm is {} after {} iterations. Try another "
      "guess, a looser tolerance or more max_iterations.",
      {norm(last[residual]), last[iterations]});
  return {reshape(root, op.input().shape())};
}

Samples samples(Sampler& make) {
  // z^3 + z = p in each element, coupled by their sum.
  const auto cubic = [](const Ints& shape, Attrs attrs = {}) {
    const auto function = [](const Vars& x) {
      return Vars{x[0] * square(x[0]) + x[0] + sum(x[0]) - x[1]};
    };
    const auto jacobian = [](const Vars& x) {
      return Vars{diag(as_vector(3 * square(x[0]) + 1)) + 1};
    };
    attrs.emplace_back("function", sample_body({shape, shape}, function));
    attrs.emplace_back("jacobian", sample_body({shape, shape}, jacobian));
    return attrs;
  };
  const Attrs summed = {
      cubic({2})[1],
      {"function", sample_body({{2}, {2}}, [](const Vars& x) { return Vars{sum(x[0])}; })}};
  return {
      {{make.floats({}), make.floats({})}, cubic({})},
      {{make.floats({2, 2}), make.floats({2, 2})}, cubic({2, 2})},
      {{make.floats({0}), make.floats({0})}, cubic({0})},
      {{make.floats({}, 50, 60), make.floats({})},
       cubic({}, {{"max_iterations", 2}}),
       "after 2 iterations"},
      {{make.floats({}), make.floats({})}, cubic({}, {{"tolerance", 0}}), "tolerance"},
      {{make.floats({2}), make.floats({2})}, summed, "give 2 elements"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "find_root",
      .summary = "A z at which the function is zero, by Newton's method from the guess.",
      .inputs = {{"guess", Role::any}, {"shared", Role::any, Arity::variadic}},
      .attrs = {{"function", AttrType::graph},
                {"jacobian", AttrType::graph},
                {"tolerance", AttrType::number, Attr()},
                {"max_iterations", AttrType::integer, 100}},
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

}  // namespace pullback::ops::find_root_op
