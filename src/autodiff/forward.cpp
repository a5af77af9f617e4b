// Forward mode: one sweep over the nodes between the xs and the ys, first to last.
#include "autodiff/forward.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "autodiff/differentiable.hpp"
#include "autodiff/masks.hpp"
#include "autodiff/reverse.hpp"
#include "autodiff/rules.hpp"
#include "autodiff/transposition.hpp"
#include "graph/liveness.hpp"
#include "graph/registry.hpp"
#include "ops/kit/differentiate.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"

namespace pullback {
namespace {

// Loops must not be transposed, since that stores their trips, and a user's rules need their guard.
bool transposes_freely(const Node& node) {
  const auto is_body = [](const Attr& attr) {
    return std::holds_alternative<Subgraph>(attr.value());
  };
  return !is_users(node.op()) && std::ranges::none_of(Access::data(node).attrs, is_body);
}

// The tangents of arbitrary eigenvectors do not exist, and that is harmless if nothing uses them.
// So after an op that inspects its cotangents, tangents are deferred until a loop or the end asks
// for them, and then come from the transpose of the pullback of all that was deferred.
class ForwardSweep {
 public:
  ForwardSweep(std::vector<Node> nodes, std::span<const Var> ys, bool keeps_masks)
      : nodes_(std::move(nodes)), ys_(ys) {
    for (const Var y : ys) keeps_masks_[y] = keeps_masks;
    for (const Node& node : std::views::reverse(nodes_)) {
      const bool keeps = needs_masks(node) || (passes_masks(node.output()) && keeps_masks_of(node));
      for (const Var input : node.inputs()) keeps_masks_[input] |= keeps;
    }
  }

  void accumulate(Var variable, Var tangent) {
    if (!tangent.exists() || !carries_gradient(variable)) return;
    Var& total = tangents_[variable];
    total = total.exists() ? total + tangent : tangent;
  }

  Tangents run() {
    for (const Node& node : nodes_) step(node);
    Tangents results = tangents_of(ys_);
    // Only now, since a sweep that fails must leave no mark.
    for (const Node& node : stepped_) Access::data(node).differentiated = true;
    return results;
  }

 private:
  bool keeps_masks_of(const Node& node) const {
    return std::ranges::any_of(node.outputs(), [&](Var output) {
      const auto found = keeps_masks_.find(output);
      return found != keeps_masks_.end() && found->second;
    });
  }

  Var known_tangent(Var variable) const {
    const auto found = tangents_.find(variable);
    return found == tangents_.end() ? Var() : found->second;
  }

  void step(const Node& node) {
    const auto reads = [&](const auto& variables) {
      return std::ranges::any_of(node.inputs(), [&](Var each) { return variables.contains(each); });
    };
    const bool reads_deferred = reads(deferred_);
    if (!reads_deferred && !reads(tangents_)) return;
    if ((reads_deferred || node.op().traits.inspects_cotangents) && transposes_freely(node)) {
      for (const Var output : node.outputs()) {
        if (carries_gradient(output)) deferred_.insert(output);
      }
      return;
    }
    const Vars given = tangents_of(node.inputs());
    if (std::ranges::count(given, Var()) == std::ssize(given)) return;
    std::vector<bool> needs;
    for (const Var output : node.outputs())
      needs.push_back(carries_gradient(output) && keeps_masks_.contains(output));
    as_derivative_of(node, [&] {
      const Tangents found = node_tangents(node, given, needs, keeps_masks_of(node));
      for (std::size_t i = 0; i < found.size(); ++i) accumulate(node.output(i), found[i]);
    });
    stepped_.push_back(node);
  }

  Tangents tangents_of(std::span<const Var> variables) {
    Tangents tangents;
    Vars deferred;
    for (const Var each : variables) {
      tangents.push_back(known_tangent(each));
      deferred.push_back(deferred_.contains(each) ? each : Var());
    }
    if (std::ranges::count(deferred, Var()) == std::ssize(deferred)) return tangents;
    const Tangents found = transposed_pullback(deferred);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!deferred[i].exists()) continue;
      tangents[i] = found[i];
      // Later pullbacks can stop here, unless they pass its node for another result.
      if (deferred[i].producer().outputs().size() > 1) continue;
      deferred_.erase(deferred[i]);
      tangents_.erase(deferred[i]);
      accumulate(deferred[i], found[i]);
    }
    return tangents;
  }

  Tangents transposed_pullback(const Vars& deferred) const {
    std::vector<Node> nodes;
    Vars sources, directions;
    std::unordered_set<Var> seen;
    for (Vars pending = deferred; !pending.empty();) {
      const Var next = pending.back();
      pending.pop_back();
      if (!seen.insert(next).second) continue;
      if (const Var tangent = known_tangent(next); tangent.exists()) {
        sources.push_back(next);
        directions.push_back(tangent);
      }
      if (!deferred_.contains(next)) continue;
      nodes.push_back(next.producer());
      pending.insert(pending.end(), nodes.back().inputs().begin(), nodes.back().inputs().end());
    }
    std::ranges::sort(nodes, {}, [](const Node& node) { return Access::id(node); });
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    const auto pullback = [&](const Vars& cotangents) {
      return pull_back_through(nodes, deferred, sources, cotangents);
    };
    return transpose_map(pullback, deferred, directions);
  }

  std::vector<Node> nodes_, stepped_;
  std::span<const Var> ys_;
  // For each variable that the ys need, whether a mask on its tangent would make a difference.
  std::unordered_map<Var, bool> keeps_masks_;
  // For a deferred variable, only what the caller has added to it.
  std::unordered_map<Var, Var> tangents_;
  std::unordered_set<Var> deferred_;
};

}  // namespace

Tangents ops::push_forward(std::span<const Var> ys, std::span<const Var> xs,
                           std::span<const Var> tangents) {
  Vars moving(xs.size());
  for (std::size_t i = 0; i < xs.size(); ++i) moving[i] = tangents[i].exists() ? xs[i] : Var();
  ForwardSweep sweep(ancestors(ys, first_id(moving), passes_gradient), ys, false);
  for (std::size_t i = 0; i < xs.size(); ++i) sweep.accumulate(xs[i], tangents[i]);
  return sweep.run();
}

Tangents expansion_tangents(const Forward& op, bool keeps_masks) {
  auto [ys, nodes] = differentiable_expansion(op);
  for (std::size_t i = 0; i < ys.size(); ++i) ys[i] = op.needs(i) ? ys[i] : Var();
  ForwardSweep sweep(std::move(nodes), ys, keeps_masks);
  std::unordered_set<Var> seen;
  for (std::size_t i = 0; i < op.inputs().size(); ++i) {
    if (seen.insert(op.input(i)).second) sweep.accumulate(op.input(i), op.tangent(i));
  }
  return sweep.run();
}

Tangents Forward::differentiate(std::span<const Var> ys, std::span<const Var> xs,
                                std::span<const Var> tangents) const {
  return ops::push_forward(ys, xs, tangents);
}

Tangents Forward::differentiate_expansion() const { return expansion_tangents(*this, false); }

}  // namespace pullback
