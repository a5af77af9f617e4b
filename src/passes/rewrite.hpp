// The driver of all rewrites: it copies a model, and offers each new node to a list of rules. What
// a rule builds is offered too, so one pass reaches a fixed point. Dead code is simply not copied.
#pragma once

#include "graph/copy.hpp"

namespace pullback {

/// Gives variables to use instead of the node's results, or nothing to leave it to the next rule.
using Rule = std::function<Results(const Rewrite&)>;

/// Copies the inputs, the outputs, the variables `also` and the declared updates of `source`.
Graph rewrite(const Graph& source, const std::vector<Rule>& rules, CopyOptions options = {},
              std::span<const Var> also = {}, detail::Purpose purpose = detail::Purpose::model);

/// The rules that keep a graph portable, for one rewrite: merge, fold, and each op's `simplify`.
std::vector<Rule> simplifying_rules();

/// Replaces a node by an earlier one with the same op, inputs and attributes. It serves one
/// rewrite.
Rule merge_common_subexpressions();

/// Replaces a node by constants, if its inputs are or its types tell its contents.
Results fold_constants(const Rewrite& node);

/// Replaces a node that reads parameters, and constants besides, by new parameters. Results that
/// get no gradient become constants.
Results fold_parameters(const Rewrite& node);

}  // namespace pullback
