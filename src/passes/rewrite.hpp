// The driver of all rewrites: it copies a model, and offers each new node to a table of rules. What
// a rule builds is offered too, so one pass reaches a fixed point. Dead code is simply not copied.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "graph/copy.hpp"

namespace pullback {

/// In place of an op's symbol: the rule is offered every node.
inline constexpr std::string_view any_op;

struct Rule {
  std::string_view name;
  /// The op whose nodes it is offered.
  std::string_view op;
  /// Gives variables to use instead of the node's results, or nothing to leave it to the next rule.
  std::function<Results(const Rewrite&)> apply;
  /// The graph could not run without it, so it is neither counted nor stopped.
  bool is_required = false;
};
using Rules = std::vector<Rule>;

/// Follows the rules through one or more rewrites.
struct RuleLog {
  /// Gets a line for each rule that fires.
  std::function<void(std::string_view)> trace;
  /// How many times rules that are not required may fire, and how many times they have.
  std::optional<std::int64_t> limit;
  std::int64_t count = 0;
};

struct RewriteOptions {
  CopyOptions copy = {};
  /// Variables to keep beside the inputs, the outputs and the declared updates.
  std::vector<Var> also = {};
  detail::Purpose purpose = detail::Purpose::model;
  RuleLog* log = nullptr;
};

Graph rewrite(const Graph& source, const Rules& rules, RewriteOptions options = {});

}  // namespace pullback
