// The activations of a recurrent cell. Each is a pair of attributes, NAME and NAME_parameters.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/rnn.hpp"

namespace pullback::ops::recurrence {

struct ActivationSpec {
  std::string name;
  RnnActivation default_value;
};

/// The attributes of these activations, then `clip`, then the others.
std::vector<AttrSpec> cell_attrs(const std::vector<ActivationSpec>& activations,
                                 const std::vector<AttrSpec>& others = {});

/// Throws if a clip is not positive, or an activation has too many parameters.
void check_activations(const Node& op);

/// Whether nothing is clipped and every activation is its default.
bool has_usual_activations(const Node& op);

/// The activation in the attribute `name`, of x limited by `clip` unless `clipped` is off.
Var activate(const Node& op, const std::string& name, Var x, bool clipped = true);

}  // namespace pullback::ops::recurrence
