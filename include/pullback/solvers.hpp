// Equations, solved when the graph runs. Like a loop's body, each function is called once and may
// use any variable of the graph. The answer has derivatives by those variables, in both modes and
// of any order. They come from the equation, not from the iterations. A run that does not converge
// fails, and says how far it got.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `find_root`.
struct RootOptions {
  /// It ends with a Newton step that changes each element by at most this part of itself. The
  /// default is 1e-10 for float64 and 1e-5 for float32.
  std::optional<double> tolerance = {};
  std::int64_t max_iterations = 100;
};

/// A z of the guess's type at which `f(z)`, which has as many elements, is zero. It takes Newton
/// steps with a dense Jacobian, and shortens those that do not reduce the residual.
Var find_root(const std::function<Var(Var z)>& f, Var guess, const RootOptions& options = {});

/// Options of `conjugate_gradient`.
struct ConjugateGradientOptions {
  /// It ends when the residual's norm is this part of b's. The default is 1e-12 for float64 and
  /// 1e-6 for float32.
  std::optional<double> tolerance = {};
  /// The default is 100, and 10 more for each element of b.
  std::optional<std::int64_t> max_iterations = {};
  /// A symmetric, positive definite map near the inverse of `times`, to save iterations.
  std::function<Var(Var residual)> preconditioner = {};
};

/// The x of b's type with `times(x) = b`, where `times` is linear, symmetric and positive definite.
Var conjugate_gradient(const std::function<Var(Var v)>& times, Var b,
                       const ConjugateGradientOptions& options = {});

/// Options of `odeint`.
struct OdeOptions {
  /// Each step's error stays within atol + rtol |y|, as a root mean square over the elements. An
  /// rtol below what the dtype resolves is raised to that.
  double rtol = 1e-8;
  double atol = 1e-10;
  /// The most steps from one time to the next, rejected ones included.
  std::int64_t max_steps = 100000;
};

/// The solution of dy/dt = f(y, t) at each of the `times`, stacked, with y0 at the first. The times
/// are a vector in any order, and t is a scalar of y0's dtype. The method is the adaptive one of
/// Dormand and Prince, of order 5. It has derivatives by y0 and the times too.
Var odeint(const std::function<Var(Var y, Var t)>& f, Var y0, Var times,
           const OdeOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
