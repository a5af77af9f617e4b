// A Newton step of k-means clustering, whose Hessian is diagonal.
#include "entry.hpp"

namespace pullback::gradbench {

Entry kmeans_entry(Problem& problem) {
  const Var points = problem.feed("/points");
  const Var centroids = problem.feed("/centroids");
  // The squared distances, less a term that is the same for all centroids.
  const Var scores =
      matmul(points, -2 * centroids, {.transpose_b = true, .bias = sum(square(centroids), 1)});
  const Var cost = sum(square(points - centroids[argmin(scores, 1)]));
  if (problem.function == "cost") return {{cost}};
  const Var gradient = grad(cost, centroids);
  return {{gradient / jvp({gradient}, {centroids}, {ones_like(centroids)})[0]}};
}

}  // namespace pullback::gradbench
