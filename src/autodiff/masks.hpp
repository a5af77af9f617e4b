// What `where` did not choose adds nothing to a derivative. A zero cotangent cannot say so, since
// 0 times an infinite slope is NaN. So a cotangent of the form where(mask, value, 0) keeps that
// form on its way back, through the ops that let each element be followed. So does a tangent on its
// way forward.
#pragma once

#include <optional>

#include "pullback/op_def.hpp"

namespace pullback {

/// A cotangent that is `value` where the condition holds, or fails if `negated`, and else zero.
struct Masked {
  Var value, condition;
  bool negated = false;

  /// True where the value counts.
  Var mask() const;
  /// `other`, under the same mask.
  Var applied_to(Var other) const;
};

/// The parts of a cotangent that has this form.
std::optional<Masked> as_masked(Var cotangent);

/// Whether a mask on the variable's cotangent can reach the inputs of its producer.
bool passes_masks(Var variable);

/// The sum of two cotangents of one type. Two masks are joined if `keeps_mask`.
Var add_cotangents(Var a, Var b, bool keeps_mask);

/// 1 where a masked cotangent counts and 0 elsewhere, in its type. Pulled back through a routing
/// op, it is above 0 at the elements that the cotangent reaches.
Var indicator(const Masked& cotangent);

/// The gradient, masked to where `reach` is above 0.
Var within_reach(Var gradient, Var reach);

}  // namespace pullback
