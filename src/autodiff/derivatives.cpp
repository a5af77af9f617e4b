// The derivatives that users ask for: their checks, and what of them stays in the graph.
#include <unordered_set>

#include "autodiff/forward.hpp"
#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/op_names.hpp"
#include "graph/transaction.hpp"
#include "ops/kit/differentiate.hpp"
#include "ops/kit/op.hpp"
#include "pullback/autodiff.hpp"

namespace pullback {
namespace {

void require_differentiable(const Graph& graph, const std::vector<Var>& variables) {
  for (const Var variable : variables) {
    require_member(graph, variable);
    if (!is_floating(variable.dtype())) {
      fail("\"{}\" is {}. Only floating-point variables have derivatives; cast it first.",
           variable.name(), variable);
    }
  }
}

// What the caller gave as the direction for `variable`, in exactly that type. None means ones.
Var direction_for(Var variable, Var given, std::string_view what) {
  if (!given.exists()) return ones_like(variable);
  require_member(variable.graph(), given);
  if (!ops::may_broadcast_to(given.shape(), variable.shape())) {
    fail("the {} for \"{}\" is {}, but must have its shape, {}.", what, variable.name(), given,
         variable.shape());
  }
  // The caller may differentiate by it, so it must not be taken apart as a masked one.
  given = cast(given.producer().is(op::where) ? identity(given) : given, variable.dtype());
  return given.shape() == variable.shape() ? given : broadcast_to(given, variable.shape());
}

// While it lives, new nodes are known as part of the gradient of that variable.
Override<Origin> as_gradient_of(Var variable) {
  Origin& origin = Access::data(variable.graph()).building.origin;
  return {origin, origin ? origin : Origin{Origin::Kind::variable, variable.name(), 1}};
}

// Runs `derive`, which returns one derivative or none per target, and keeps only what those need.
template <class Derive>
std::vector<Var> derivatives(const std::vector<Var>& sources, const std::vector<Var>& targets,
                             const std::vector<Var>& given, std::string_view what,
                             const Derive& derive) try {
  if (given.size() != sources.size()) {
    fail("{} {}s were given for {} variables.", given.size(), what, sources.size());
  }
  if (targets.empty()) return {};
  Graph& graph = targets.front().graph();
  require_differentiable(graph, sources);
  require_differentiable(graph, targets);
  Transaction transaction(graph);
  const NameScope scope(graph, "backward");
  std::vector<Var> directions;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto origin = as_gradient_of(sources[i]);
    directions.push_back(direction_for(sources[i], given[i], what));
  }
  std::vector<Var> results = derive(directions);
  std::unordered_set<Var> taken;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto origin = as_gradient_of(targets[i]);
    Var& result = results[i];
    if (!result.exists()) result = zeros_like(targets[i]);
    // Each derivative is a variable of its own, which the caller may name.
    if (!transaction.is_new(result) || !taken.insert(result).second) result = identity(result);
  }
  transaction.commit_only(results);
  return results;
} catch (...) {
  rethrow_to_user();
}

}  // namespace

std::vector<Var> vjp(const std::vector<Var>& ys, const std::vector<Var>& xs,
                     const std::vector<Var>& cotangents) {
  return derivatives(ys, xs, cotangents, "cotangent",
                     [&](const std::vector<Var>& seeds) { return ops::pull_back(ys, xs, seeds); });
}

std::vector<Var> jvp(const std::vector<Var>& ys, const std::vector<Var>& xs,
                     const std::vector<Var>& tangents) {
  return derivatives(xs, ys, tangents, "tangent", [&](const std::vector<Var>& seeds) {
    return ops::push_forward(ys, xs, seeds);
  });
}

std::vector<Var> grad(Var y, const std::vector<Var>& xs, Var seed) { return vjp({y}, xs, {seed}); }

Var grad(Var y, Var x, Var seed) { return vjp({y}, {x}, {seed}).front(); }

// Forward over reverse stores no more than the gradient does. But a user's gradient need not have a
// transpose, so then v is pulled back, which gives the same since the Hessian is symmetric.
std::vector<Var> hvp(Var y, const std::vector<Var>& xs, const std::vector<Var>& vectors) {
  Transaction transaction(y.graph());
  const std::vector<Var> gradients = grad(y, xs);
  const bool has_users_rule =
      crosses_users_gradient({&y, 1}, xs) || crosses_users_gradient(gradients, xs);
  std::vector<Var> products =
      has_users_rule ? vjp(gradients, xs, vectors) : jvp(gradients, xs, vectors);
  transaction.commit_only(products);
  return products;
}

}  // namespace pullback
