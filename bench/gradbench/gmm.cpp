// The log posterior of a Gaussian mixture with a Wishart prior.
#include <cmath>
#include <numbers>

#include "entry.hpp"

namespace pullback::gradbench {
namespace {

// Lower triangles [k, d, d], from their diagonals and from what lies below, column by column.
Var triangles(Var diagonal, Var below) {
  const std::int64_t d = diagonal.dim(1).value();
  Ints sources(d * d, 0);
  for (std::int64_t column = 0, next = 1 + d; column < d; ++column) {
    sources[column * d + column] = 1 + column;
    for (std::int64_t row = column + 1; row < d; ++row) sources[row * d + column] = next++;
  }
  const Var pool = pad(concat({diagonal, below}, 1), {1, 0}, {.axes = 1});
  return reshape(pool[{Slice(), sources}], {-1, d, d});
}

// The logarithm of the prior's normalising constant, for one component.
double wishart_constant(std::int64_t dimension, double m, double gamma) {
  const auto d = static_cast<double>(dimension);
  const double freedom = d + m + 1;
  double total = freedom * d * std::log(gamma / std::numbers::sqrt2) -
                 d * (d - 1) / 4 * std::log(std::numbers::pi);
  for (std::int64_t j = 0; j < dimension; ++j)
    total -= std::lgamma((freedom - static_cast<double>(j)) / 2);
  return total;
}

}  // namespace

Entry gmm_entry(Problem& problem) {
  const std::int64_t n = problem.integer("/n"), k = problem.integer("/k"),
                     d = problem.integer("/d");
  const double m = problem.tensor("/m").item(), gamma = problem.tensor("/gamma").item();
  const Var x = problem.feed("/x"), alpha = problem.feed("/alpha"), mu = problem.feed("/mu");
  const Var q = problem.feed("/q"), l = problem.feed("/l");

  // Q (x - mu) for all components and points is one product, with a 1 appended to each point.
  const Var roots = triangles(exp(q), l);
  const Var affine = concat({roots, -matmul(roots, mu[{ellipsis, newaxis}])}, -1);
  const Var points = pad(transpose(x), {0, 1}, {.axes = 0, .value = 1});
  const Var whitened = reshape(matmul(reshape(affine, {k * d, d + 1}), points), {k, d, n});
  const Var beta = (alpha + sum(q, 1))[{Slice(), newaxis}] - sum(square(whitened), 1) / 2;
  const double gaussian_constant = static_cast<double>(d) / 2 * std::log(2 * std::numbers::pi);
  const Var likelihood = sum(logsumexp(beta, 0)) - n * (logsumexp(alpha) + gaussian_constant);
  const Var prior = m * sum(q) - gamma * gamma / 2 * sum(square(roots)) +
                    static_cast<double>(k) * wishart_constant(d, m, gamma);

  const Var posterior = likelihood + prior;
  if (problem.function == "objective") return {{posterior}};
  return {grad(posterior, {alpha, mu, q, l}), [](const std::vector<Tensor>& by) {
            return Fields{{"/alpha", by[0]}, {"/mu", by[1]}, {"/q", by[2]}, {"/l", by[3]}};
          }};
}

}  // namespace pullback::gradbench
