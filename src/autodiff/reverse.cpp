// Reverse mode: one sweep over the nodes between the xs and the ys, last to first.
#include "autodiff/reverse.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "autodiff/differentiable.hpp"
#include "autodiff/masks.hpp"
#include "autodiff/rules.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "ops/kit/differentiate.hpp"
#include "ops/kit/op.hpp"

namespace pullback {
namespace {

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
  ReverseSweep(std::vector<Node> nodes, std::span<const Var> xs)
      : nodes_(std::move(nodes)), active_(xs.begin(), xs.end()) {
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

    as_derivative_of(node, [&] {
      const Gradients gradients = node_gradients(node, cotangents, needs);
      for (std::size_t i = 0; i < std::min(gradients.size(), node.inputs().size()); ++i) {
        accumulate(node.input(i), gradients[i]);
      }
    });
    stepped_.push_back(node);
  }

  std::vector<Node> nodes_, stepped_;
  // What depends on the xs.
  std::unordered_set<Var> active_;
  std::unordered_map<Var, Var> cotangents_;
};

}  // namespace

Gradients pull_back_through(std::vector<Node> nodes, std::span<const Var> ys,
                            std::span<const Var> xs, std::span<const Var> cotangents) {
  ReverseSweep sweep(std::move(nodes), xs);
  for (std::size_t i = 0; i < ys.size(); ++i) sweep.accumulate(ys[i], cotangents[i]);
  sweep.run();
  Gradients gradients;
  for (const Var x : xs) gradients.push_back(sweep.cotangent(x));
  return gradients;
}

Gradients ops::pull_back(std::span<const Var> ys, std::span<const Var> xs,
                         std::span<const Var> cotangents) {
  return pull_back_through(ancestors(ys, first_id(xs), passes_gradient), ys, xs, cotangents);
}

Gradients Backward::differentiate(std::span<const Var> ys, std::span<const Var> xs,
                                  std::span<const Var> cotangents) const {
  return ops::pull_back(ys, xs, cotangents);
}

Gradients Backward::differentiate_expansion() const {
  const auto [ys, nodes] = differentiable_expansion(*this);
  // A variable that is several of the inputs gets its whole gradient at the first.
  std::vector<Var> xs;
  std::vector<std::size_t> positions;
  std::unordered_set<Var> seen;
  for (std::size_t i = 0; i < inputs().size(); ++i) {
    if (!needs(i) || !seen.insert(input(i)).second) continue;
    xs.push_back(input(i));
    positions.push_back(i);
  }
  const Gradients found = pull_back_through(nodes, ys, xs, cotangents_);
  Gradients gradients(inputs().size());
  for (std::size_t i = 0; i < found.size(); ++i) gradients[positions[i]] = found[i];
  return gradients;
}

}  // namespace pullback
