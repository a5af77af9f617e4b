#pragma once

#include <algorithm>
#include <cmath>

#include "pullback/autodiff.hpp"
#include "pullback/interpreter.hpp"
#include "support/catch.hpp"

namespace pullback::testing {

// Checks a sparse matrix against the dense one, and counts its elements that are zero.
inline std::int64_t structural_zeros(const SparseMatrix& matrix, Var dense, Var x,
                                     const Feeds& feeds, bool lower_only) {
  const std::vector<Tensor> results = Interpreter(x.graph()).run({matrix.values, dense}, feeds);
  const std::vector<double> values = results[0].to_vector<double>(),
                            all = results[1].to_vector<double>();
  const std::int64_t width = element_count(x.shape()).value();
  REQUIRE(values.size() == matrix.rows.size());
  std::size_t next = 0;
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < std::ssize(all); ++i) {
    if (lower_only && i % width > i / width) continue;
    const bool is_listed =
        next < values.size() && matrix.rows[next] * width + matrix.columns[next] == i;
    const double value = is_listed ? values[next++] : 0;
    wrong += !(std::abs(value - all[i]) <= 1e-9 * (1 + std::abs(all[i])));
  }
  CHECK(next == values.size());
  CHECK(wrong == 0);
  return std::ranges::count(values, 0);
}

}  // namespace pullback::testing
