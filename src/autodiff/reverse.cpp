// Reverse mode: one sweep over the nodes between the xs and the ys, last to first.
#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "autodiff/differentiable.hpp"
#include "autodiff/masks.hpp"
#include "autodiff/rules.hpp"
#include "graph/build.hpp"
#include "graph/expansion.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/transaction.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "pullback/autodiff.hpp"

namespace pullback {
namespace {

bool passes_gradient(Var variable) {
  const Node node = variable.producer();
  return carries_gradient(variable) && node && node.op().no_gradient.empty();
}

// Gives a gradient exactly the type of its variable. This is the one place that un-broadcasts.
Var fit_gradient(Var gradient, Var x) {
  if (gradient.dtype() != x.dtype() && promote(x.dtype(), float32) != gradient.dtype()) {
    fail("the gradient for {} is {}.", x, gradient);
  }
  const bool has_shape = gradient.shape() == x.shape();
  if (has_shape && gradient.dtype() == x.dtype()) return gradient;
  const auto in_shape = [&](Var each) { return has_shape ? each : sum_to(each, x.shape()); };
  const Var fitted = cast(in_shape(gradient), x.dtype());
  const std::optional<Masked> masked = passes_masks(x) ? as_masked(gradient) : std::nullopt;
  return masked ? within_reach(fitted, in_shape(indicator(*masked))) : fitted;
}

class ReverseSweep {
 public:
  ReverseSweep(std::span<const Var> ys, std::span<const Var> xs, std::uint32_t floor)
      : nodes_(ancestors(ys, floor, passes_gradient)), active_(xs.begin(), xs.end()) {
    for (const Node& node : nodes_) {
      if (std::ranges::none_of(node.inputs(), [&](Var input) { return is_active(input); }))
        continue;
      active_.insert(node.outputs().begin(), node.outputs().end());
    }
  }

  void accumulate(Var variable, Var gradient) {
    if (!gradient.exists() || !is_active(variable)) return;
    Var& total = cotangents_[variable];
    gradient = fit_gradient(gradient, variable);
    total = total.exists() ? add_cotangents(total, gradient, passes_masks(variable)) : gradient;
  }

  void run() {
    for (const Node& node : std::views::reverse(nodes_)) step(node);
    // Only now, since a sweep that fails must leave no mark.
    for (const Node& node : stepped_) Access::data(node).differentiated = true;
  }

  Var cotangent(Var variable) const {
    const auto found = cotangents_.find(variable);
    return found == cotangents_.end() ? Var() : found->second;
  }

 private:
  bool is_active(Var variable) const {
    return carries_gradient(variable) && active_.contains(variable);
  }

  void step(const Node& node) {
    std::vector<Var> cotangents;
    std::vector<bool> needs;
    for (const Var output : node.outputs()) cotangents.push_back(cotangent(output));
    for (const Var input : node.inputs()) needs.push_back(is_active(input));
    if (std::ranges::count(cotangents, Var()) == std::ssize(cotangents)) return;
    if (std::ranges::count(needs, true) == 0) return;

    GraphData& graph = Access::data(node.graph());
    const auto differentiate_node = [&] {
      const Gradients gradients = node_gradients(node, cotangents, needs);
      for (std::size_t i = 0; i < std::min(gradients.size(), node.inputs().size()); ++i) {
        accumulate(node.input(i), gradients[i]);
      }
    };
    if (!graph.building.origin) {
      const Override origin(graph.building.origin, derivative_of(origin_of(node)));
      with_context([&] { return origin_text(graph.building.origin) + ": " + node.op().name; },
                   differentiate_node);
    } else {
      differentiate_node();
    }
    stepped_.push_back(node);
  }

  std::vector<Node> nodes_, stepped_;
  // What depends on the xs.
  std::unordered_set<Var> active_;
  std::unordered_map<Var, Var> cotangents_;
};

Gradients pull_back(std::span<const Var> ys, std::span<const Var> xs,
                    std::span<const Var> cotangents, std::optional<std::uint32_t> floor = {}) {
  if (xs.empty()) return {};
  const auto id = [](Var variable) { return Access::id(variable); };
  ReverseSweep sweep(ys, xs, floor.value_or(id(std::ranges::min(xs, {}, id))));
  for (std::size_t i = 0; i < ys.size(); ++i) sweep.accumulate(ys[i], cotangents[i]);
  sweep.run();
  Gradients gradients;
  for (const Var x : xs) gradients.push_back(sweep.cotangent(x));
  return gradients;
}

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
  // The caller may differentiate by it, so it must not be taken apart as a masked cotangent.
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

Gradients Backward::differentiate(std::span<const Var> ys, std::span<const Var> xs,
                                  std::span<const Var> cotangents) const {
  return pull_back(ys, xs, cotangents);
}

Gradients Backward::differentiate_expansion() const {
  const auto first_new = static_cast<std::uint32_t>(Access::data(graph()).variables.size());
  // An expansion's counts, epsilons and partial results need not fit in a half.
  const Results ys = ops::needs_widening(*this) ? ops::widen_halves(*this) : expand_node(*this);
  // A variable that is several of the inputs gets its whole gradient at the first.
  std::vector<Var> xs;
  std::vector<std::size_t> positions;
  std::unordered_set<Var> seen;
  for (std::size_t i = 0; i < inputs().size(); ++i) {
    if (!needs(i) || !seen.insert(input(i)).second) continue;
    xs.push_back(input(i));
    positions.push_back(i);
  }
  const Gradients found =
      pull_back(std::span(ys).first(cotangents_.size()), xs, cotangents_, first_new);
  Gradients gradients(inputs().size());
  for (std::size_t i = 0; i < found.size(); ++i) gradients[positions[i]] = found[i];
  return gradients;
}

std::vector<Var> vjp(const std::vector<Var>& ys, const std::vector<Var>& xs,
                     const std::vector<Var>& cotangents) {
  return derivatives(ys, xs, cotangents, "cotangent",
                     [&](const std::vector<Var>& seeds) { return pull_back(ys, xs, seeds); });
}

// u -> J'u is linear, so its own pullback, at any u, is v -> Jv.
std::vector<Var> jvp(const std::vector<Var>& ys, const std::vector<Var>& xs,
                     const std::vector<Var>& tangents) {
  return derivatives(xs, ys, tangents, "tangent", [&](const std::vector<Var>& directions) {
    std::vector<Var> dummies;
    for (const Var y : ys) dummies.push_back(zeros_like(y));
    const Gradients transposed = [&] {
      const Transposing transposing;
      return pull_back(ys, xs, dummies);
    }();
    return pull_back(transposed, dummies, directions);
  });
}

std::vector<Var> grad(Var y, const std::vector<Var>& xs, Var seed) { return vjp({y}, xs, {seed}); }

Var grad(Var y, Var x, Var seed) { return vjp({y}, {x}, {seed}).front(); }

}  // namespace pullback
