// Derivatives along a unit vector, without the products that only multiply by its zeros.
#pragma once

#include "pullback/autodiff.hpp"

namespace pullback::batching {

/// Within a trace: `derive(unit)`, where `unit` has the type of `space`, and is 1 at this position
/// among its elements. A product of the unit vector with a matrix becomes the pick of a row.
Vars along_unit_vector(Var space, Var position, const std::function<Vars(Var unit)>& derive);

}  // namespace pullback::batching
