// A determinant by expansion into minors, which takes n! products.
#include "entry.hpp"

namespace pullback::gradbench {
namespace {

// The minor of the last rows and these columns, written out. `elements` is a square, row by row.
Var small_minor(const Vars& elements, std::size_t side, const Ints& columns) {
  const std::size_t row = side - columns.size();
  Var total;
  for (std::int64_t j = 0; j < std::ssize(columns); ++j) {
    Ints rest = columns;
    rest.erase(rest.begin() + j);
    Var term = elements[row * side + columns[j]];
    if (!rest.empty()) term *= small_minor(elements, side, rest);
    total = j == 0 ? term : j % 2 == 0 ? total + term : total - term;
  }
  return total;
}

// The determinants of a [m, m, batch]. The m minors of each make the next batch, and none is
// shared.
Var by_minors(Var a) {
  const std::int64_t m = a.dim(0).value();
  if (m <= 4) {
    Ints columns;
    for (std::int64_t j = 0; j < m; ++j) columns.push_back(j);
    return small_minor(unstack(reshape(a, {m * m, -1})), m, columns);
  }
  const Var left_out = range(a.graph(), m);
  const Var kept = range(a.graph(), m - 1)[{Slice(), newaxis}];
  const Var minors = a[{Slice(1, {}), where(kept < left_out, kept, kept + 1)}];
  const Var cofactors = reshape(by_minors(reshape(minors, {m - 1, m - 1, -1})), {m, -1});
  const Var signs = 1 - 2 * mod(left_out, 2);
  return sum(signs[{Slice(), newaxis}] * a[0] * cofactors, 0);
}

}  // namespace

Entry det_entry(Problem& problem) {
  const Var a = problem.feed("/A");
  const std::int64_t n = problem.integer("/ell");
  const Var y = by_minors(reshape(a, {n, n, 1}))[0];
  return {{problem.function == "primal" ? y : grad(y, a)}};
}

}  // namespace pullback::gradbench
