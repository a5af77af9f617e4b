// The canonical form behind Dim: a polynomial with integer coefficients over atoms.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pullback/dim.hpp"

namespace pullback::detail {

/// A symbol, or an operation that polynomials cannot express. Its text identifies and orders it.
struct Atom {
  /// 's' for a symbol; else as in Dim::combine: '/', '<' (min), '>' (max) or 'b' (broadcast).
  char operation;
  std::string text;
  Dim left, right;
  /// Bounds on its value.
  double low, high;
};

struct Term {
  std::int64_t coefficient;
  /// Sorted. The constant term has none.
  std::vector<std::shared_ptr<const Atom>> factors;
};

struct Polynomial {
  /// Highest degree first; no zero coefficients and no two with the same factors.
  std::vector<Term> terms;

  /// The terms of a Dim, its constant last unless that is zero.
  static std::vector<Term> of(const Dim& dim);
  /// Sorts and merges any terms.
  static Dim sum(std::vector<Term> terms);
  static Dim symbol(std::string name);
  static Dim combine(char operation, const Dim& a, const Dim& b) {
    return Dim::combine(operation, a, b);
  }
};

}  // namespace pullback::detail
