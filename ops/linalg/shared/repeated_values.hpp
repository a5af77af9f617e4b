// What derivatives of factorisations do where values repeat or vanish.
#pragma once

#include <string_view>

#include "pullback/graph.hpp"

namespace pullback::ops {

/// The distance from 1 to the next number of a floating-point dtype.
double machine_epsilon(DType dtype);

/// The smallest gap between values that a derivative may divide by, along a last axis of 1. Their
/// rounding then leaves it a third of the dtype's digits.
Var smallest_gap(Var values);

/// For each pair of values, whether they are at most `gap` apart, and for each value, whether
/// another one is.
Var close_pairs(Var values, Var gap);
Var is_repeated(Var close_pairs);

/// x / divisor, but 0 where `skipped` holds.
Var divide_unless(Var skipped, Var x, Var divisor);

/// The cotangent of some values, with equal ones sharing theirs evenly.
Var shared_among_ties(Var cotangent, Var values);

/// The cotangent of the vectors, as columns, that `op` made of `a`. A run in which those that are
/// `arbitrary` count, at this order or a later one, fails and names the remedy.
Var determined_cotangent(std::string_view op, Var a, Var cotangent, Var arbitrary);

/// x, but a run in which any of its columns is `arbitrary` fails likewise.
Var require_determined(std::string_view op, Var x, Var arbitrary);

}  // namespace pullback::ops
