#include "ops/control/shared/tangents.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "graph/liveness.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/differentiate.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

std::vector<bool> needed_results(const Forward& op) {
  std::vector<bool> needed;
  for (std::size_t i = 0; i < op.outputs().size(); ++i) needed.push_back(op.needs(i));
  return needed;
}

Vars present(std::span<const Var> variables) {
  Vars found;
  std::ranges::copy_if(variables, std::back_inserter(found), &Var::exists);
  return found;
}

// The values, in the places where `pattern` has a variable.
Vars spread(std::span<const Var> values, std::span<const Var> pattern) {
  Vars all;
  auto next = values.begin();
  for (const Var each : pattern) all.push_back(each.exists() ? *next++ : Var());
  return all;
}

// The state of a loop with tangents: the node's own, then the tangents of those of its variables
// that some trip moves and that a needed result reads.
class MovingState {
 public:
  MovingState(const Forward& op, std::size_t count)
      : op_(op), body_(*op.subgraph("body")), wanted_(needed_results(op)), first_(count) {
    const Vars inputs = body_.inputs();
    for (std::vector<bool> before; before != wanted_;) {
      before = wanted_;
      Vars roots;
      for (std::size_t i = 0; i < wanted_.size(); ++i) {
        if (wanted_[i]) roots.push_back(body_.outputs()[i]);
      }
      const std::vector<bool> live = live_variables(body_, roots);
      for (std::size_t i = 0; i < count; ++i)
        wanted_[i] = wanted_[i] || (live[Access::id(inputs[i])] && is_floating(inputs[i].dtype()));
    }
    for (std::size_t i = 0; i < count; ++i) first_[i] = wanted_[i] ? op.tangent(i) : Var();
  }

  // Calls `build` with the first state until a trip moves no further variable, and returns the
  // tangents of the last state that it gives.
  Tangents settle(const std::function<Vars(const Vars& first)>& build) {
    while (true) {
      for (const std::size_t i : std::exchange(starting_, {})) first_[i] = zeros_like(op_.input(i));
      Transaction trial(op_.graph());
      const Vars last = build(joined({op_.inputs().first(first_.size()), present(first_)}));
      if (!starting_.empty()) continue;
      trial.commit();
      return spread(std::span(last).subspan(first_.size()), first_);
    }
  }

  // One trip, from the state and the body's other arguments. It gives the next state, and the
  // body's other results.
  std::pair<Vars, BodyWithTangents> trip(std::span<const Var> state, std::span<const Var> others,
                                         std::span<const Var> their_tangents) {
    const std::size_t count = first_.size();
    auto [results, tangents] =
        push_through_body(op_.graph(), body_, joined({state.first(count), others}),
                          joined({spread(state.subspan(count), first_), their_tangents}), wanted_);
    Vars next = joined({std::span(results).first(count)});
    for (std::size_t i = 0; i < count; ++i) {
      if (first_[i].exists()) {
        next.push_back(tangents[i].exists() ? tangents[i] : zeros_like(results[i]));
      } else if (tangents[i].exists()) {
        starting_.push_back(i);
      }
    }
    return {next,
            {joined({std::span(results).subspan(count)}),
             joined({std::span(tangents).subspan(count)})}};
  }

 private:
  const Forward& op_;
  const Graph& body_;
  std::vector<bool> wanted_;
  Tangents first_;
  // The variables that the last trip moved, though they had no tangent.
  std::vector<std::size_t> starting_;
};

}  // namespace

Vars tangents_of(const Forward& op) {
  Vars tangents;
  for (std::size_t i = 0; i < op.inputs().size(); ++i) tangents.push_back(op.tangent(i));
  return tangents;
}

BodyWithTangents push_through_body(Graph& graph, const Graph& body, Vars arguments,
                                   std::span<const Var> tangents, const std::vector<bool>& wanted) {
  // New variables, since one argument may depend on another.
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (tangents[i].exists()) arguments[i] = identity(arguments[i]);
  }
  const Results results = inline_body(graph, body, arguments);
  Vars ys = results;
  for (std::size_t i = 0; i < wanted.size(); ++i) ys[i] = wanted[i] ? ys[i] : Var();
  return {results, push_forward(ys, arguments, tangents)};
}

Tangents cond_jvp(const Forward& op) {
  const Vars given = tangents_of(op);
  const std::vector<bool> needed = needed_results(op);
  std::vector<bool> moves(needed.size());
  const auto branch = [&](std::string_view name) {
    auto [results, tangents] =
        push_through_body(op.graph(), *op.subgraph(name), joined({op.inputs().subspan(1)}),
                          std::span(given).subspan(1), needed);
    for (std::size_t i = 0; i < needed.size(); ++i) {
      moves[i] = moves[i] || tangents[i].exists();
      if (needed[i]) results.push_back(tangents[i].exists() ? tangents[i] : zeros_like(results[i]));
    }
    return results;
  };
  const Vars all = cond(
      op.input(), [&] { return branch("then_branch"); }, [&] { return branch("else_branch"); });
  Tangents tangents;
  auto next = all.begin() + std::ssize(needed);
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Var found = needed[i] ? *next++ : Var();
    tangents.push_back(moves[i] ? found : Var());
  }
  return tangents;
}

Tangents scan_jvp(const Forward& op) {
  const auto carries = static_cast<std::size_t>(op.integer("carries"));
  const auto sequences = static_cast<std::size_t>(op.integer("sequences"));
  const Vars given = tangents_of(op);
  const std::span<const Var> along = std::span(given).subspan(carries, sequences);
  ScanOptions options{.reverse = op.flag("reverse")};
  if (op.has("length")) options.length = op.dim("length");

  MovingState state(op, carries);
  // Which outputs have a tangent. The handles themselves end with the trace.
  Vars moving;
  const auto step = [&](const Vars& carry, const Vars& slices) {
    const std::span<const Var> all = slices;
    const auto [next, outputs] =
        state.trip(carry, joined({all.first(sequences), op.inputs().subspan(carries + sequences)}),
                   joined({spread(all.subspan(sequences), along),
                           std::span(given).subspan(carries + sequences)}));
    moving = outputs.tangents;
    return ScanResult{next, joined({outputs.results, present(outputs.tangents)})};
  };
  Vars stacked;
  const Tangents last = state.settle([&](const Vars& first) {
    const ScanResult result = replaying_scan(
        op.graph(), first, joined({op.inputs().subspan(carries, sequences), present(along)}), step,
        options);
    stacked = result.outputs;
    return result.carry;
  });
  return joined({last, spread(std::span(stacked).subspan(moving.size()), moving)});
}

Tangents while_loop_jvp(const Forward& op) {
  const std::size_t count = op.subgraph("body")->outputs().size();
  const Vars given = tangents_of(op);
  const std::span<const Var> shared = op.inputs().subspan(count);
  WhileLoopOptions options;
  if (op.has("max_iterations")) options.max_iterations = op.dim("max_iterations");

  MovingState state(op, count);
  const auto condition = [&](const Vars& now) {
    return inline_body(op.graph(), *op.subgraph("condition"),
                       joined({std::span(now).first(count), shared}))[0];
  };
  const auto body = [&](const Vars& now) {
    return state.trip(now, shared, std::span(given).subspan(count)).first;
  };
  return state.settle(
      [&](const Vars& first) { return while_loop(first, condition, body, options); });
}

}  // namespace pullback::ops
