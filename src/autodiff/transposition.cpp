#include "autodiff/transposition.hpp"

#include <algorithm>

#include "autodiff/forward.hpp"
#include "autodiff/users_rules.hpp"
#include "graph/data.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/differentiate.hpp"
#include "ops/kit/op.hpp"

namespace pullback {
namespace {

// The point at which a map is differentiated. Since it has no origin, the rules of factorisations
// can tell it from a derivative that is zero for good.
Var any_direction(Var like) {
  const Override anonymous(Access::data(like.graph()).building.origin, {});
  return zeros_like(like);
}

}  // namespace

Vars transpose_map(const std::function<Vars(const Vars&)>& map, std::span<const Var> arguments,
                   std::span<const Var> directions) {
  Vars points;
  for (const Var argument : arguments)
    points.push_back(argument.exists() ? any_direction(argument) : Var());
  Vars results = map(points);
  results.resize(directions.size());
  // A gradient may have kept the shape to which its input was broadcast.
  Vars seeds(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (directions[i].exists() && results[i].exists())
      seeds[i] = fit_tangent(directions[i], results[i]);
  }
  return ops::pull_back(results, points, seeds);
}

Gradients transpose_jvp(const Backward& op) {
  const Vars cotangents = ops::cotangents_of(op);
  std::vector<bool> needs;
  for (const Var cotangent : cotangents) needs.push_back(cotangent.exists());
  Vars inputs(op.inputs().size());
  for (const std::size_t i : ops::needed_inputs(op, 0, inputs.size())) inputs[i] = op.input(i);
  const auto rule = [&](const Vars& given) {
    Tangents tangents = op.op().jvp(Access::forward(op, given, needs));
    tangents.resize(needs.size());
    for (std::size_t i = 0; i < needs.size(); ++i)
      tangents[i] = needs[i] ? fit_tangent(tangents[i], op.output(i)) : Var();
    return tangents;
  };
  const auto guarded = [&](const Vars& given) {
    return has_users_jvp(op.op()) ? apply_users_rule(rule, given, needs, RuleUse::transposed)
                                  : rule(given);
  };
  return transpose_map(guarded, inputs, cotangents);
}

Tangents Forward::transpose_vjp() const {
  if (!op().vjp) fail("it has no `vjp` to transpose.");
  std::vector<bool> needs;
  for (const Var each : tangents_) needs.push_back(each.exists());
  Vars results(outputs().size());
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = needs_[i] ? output(i) : Var();
  const auto rule = [&](const Vars& given) {
    return op().vjp(Access::backward(*this, given, needs));
  };
  const auto guarded = [&](const Vars& given) {
    return has_users_vjp(op()) ? apply_users_rule(rule, given, needs, RuleUse::transposed)
                               : rule(given);
  };
  return transpose_map(guarded, results, tangents_);
}

}  // namespace pullback
