// Differentiation. Derivatives are ordinary variables of the same graph, so they can be run, saved
// and differentiated again. Inside a body, a derivative sees the random numbers that its y drew.
#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "pullback/graph.hpp"
#include "pullback/ops/control.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// The gradient of sum(y), or of sum(y * seed), with respect to any floating-point variable x. It
/// has the type of x, and is zero if y does not depend on x.
Var grad(Var y, Var x, Var seed = {});

/// The gradients for several variables, from one backward pass.
std::vector<Var> grad(Var y, const std::vector<Var>& xs, Var seed = {});
inline std::vector<Var> grad(Var y, std::initializer_list<Var> xs, Var seed = {}) {
  return grad(y, std::vector<Var>(xs), seed);
}

/// For each x, the gradient of the sum over all i of sum(ys[i] * cotangents[i]).
std::vector<Var> vjp(const std::vector<Var>& ys, const std::vector<Var>& xs,
                     const std::vector<Var>& cotangents);

/// Forward mode: for each y, its rate of change as each xs[i] moves along tangents[i].
std::vector<Var> jvp(const std::vector<Var>& ys, const std::vector<Var>& xs,
                     const std::vector<Var>& tangents);

/// A function of variables. Like a loop's body it is called once, and may use any variable of the
/// graph.
using Function = std::function<Vars(const Vars&)>;

/// `f` of each example along the first axes of the xs, with the results stacked along a new first
/// axis. It runs as ops on all examples at once, and what does not depend on the xs runs once.
/// Inside `f`, `grad(loss, w)` is that example's gradient, and a random op draws anew for each
/// example unless it is given a key. No shape may depend on the values of an example.
Vars vmap(const Vars& xs, const Function& f);

/// The derivative of every element of y by every element of x, with the axes of y and then of x. It
/// takes forward or reverse mode, whichever is cheaper, for many rows or columns at a time.
Var jacobian(Var y, Var x);

/// The second derivatives of sum(y), with the axes of x twice.
Var hessian(Var y, Var x);

/// The elements of a matrix that may be other than zero, by rows and then by columns. Element k is
/// `values[k]`, at `rows[k]` and `columns[k]`.
struct SparseMatrix {
  Var values;
  Ints rows, columns;
};

/// The Jacobian of the flattened y by the flattened x, whose extents must be numbers. The graph
/// tells which elements can be other than zero, whatever is fed. Time and memory follow those.
SparseMatrix sparse_jacobian(Var y, Var x);

/// The same for the lower triangle of the Hessian of sum(y).
SparseMatrix sparse_hessian(Var y, Var x);

/// The Hessian of sum(y) times a vector, given as one part per x, without forming the Hessian.
std::vector<Var> hvp(Var y, const std::vector<Var>& xs, const std::vector<Var>& vectors);

}  // namespace pullback
#pragma GCC visibility pop
