// A user's rule should be linear in its cotangents or tangents, but need not be so by construction.
#pragma once

#include <functional>
#include <vector>

#include "pullback/op_def.hpp"

namespace pullback {

/// Whether the op's `vjp`, or its `jvp`, is a user's.
bool has_users_vjp(const OpDef& op);
bool has_users_jvp(const OpDef& op);

enum class RuleUse : std::uint8_t { as_written, transposed };

/// What the rule gives for the directions, with one result for each of `needs`, in a form that is
/// safe to differentiate by the directions.
std::vector<Var> apply_users_rule(
    const std::function<std::vector<Var>(const std::vector<Var>&)>& rule,
    const std::vector<Var>& directions, const std::vector<bool>& needs, RuleUse use);

}  // namespace pullback
