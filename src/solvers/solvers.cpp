// Turns a user's functions into the bodies of the ops in ops/solvers. It lies above differentiation
// because find_root takes a Jacobian.
#include "pullback/solvers.hpp"

#include "graph/transaction.hpp"
#include "ops/kit/op.hpp"
#include "ops/solvers/shared/equation.hpp"
#include "pullback/autodiff.hpp"

namespace pullback {

Var find_root(const std::function<Var(Var)>& f, Var guess, const RootOptions& options) {
  with_context([] { return "find_root"; }, [&] { ops::require_solvable(guess, "the guess"); });
  const auto trace = [&](const Vars& z) {
    const Var residual = f(z[0]);
    // Inference refuses the residual, and says why.
    const Var slopes = residual.dtype() == guess.dtype() ? jacobian(residual, z[0]) : residual;
    return ops::BodyResults{{"function", {residual}}, {"jacobian", {slopes}}};
  };
  return ops::apply_solver(
      "find_root", {guess}, {ops::like(guess)}, trace,
      {{"tolerance", options.tolerance}, {"max_iterations", options.max_iterations}})[0];
}

Var conjugate_gradient(const std::function<Var(Var)>& times, Var b,
                       const ConjugateGradientOptions& options) {
  const auto trace = [&](const Vars& v) {
    ops::BodyResults bodies = {{"times", {times(v[0])}}};
    if (options.preconditioner)
      bodies.emplace_back("preconditioner", Vars{options.preconditioner(v[0])});
    return bodies;
  };
  return ops::apply_solver(
      "conjugate_gradient", {b}, {ops::like(b)}, trace,
      {{"tolerance", options.tolerance}, {"max_iterations", options.max_iterations}})[0];
}

Var odeint(const std::function<Var(Var, Var)>& f, Var y0, Var times, const OdeOptions& options) {
  Transaction transaction(y0.graph());
  // A slope such as cos(t) serves all elements.
  const auto trace = [&](const Vars& at) {
    const Var slope = f(at[0], at[1]);
    const bool is_smaller =
        slope.shape() != y0.shape() && ops::may_broadcast_to(slope.shape(), y0.shape());
    return ops::BodyResults{{"function", {is_smaller ? broadcast_to(slope, y0.shape()) : slope}}};
  };
  const Var solution = ops::apply_solver(
      "odeint", {cast(times, promote(times.dtype(), y0.dtype())), y0},
      {ops::like(y0), {y0.dtype(), {}}}, trace,
      {{"rtol", options.rtol}, {"atol", options.atol}, {"max_steps", options.max_steps}})[0];
  transaction.commit();
  return solution;
}

}  // namespace pullback
