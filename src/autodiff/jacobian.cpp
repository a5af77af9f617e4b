// Whole derivative matrices, one row per step of a scan, so that their sizes may be symbolic.
#include "ops/control/shared/control.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback {

Var jacobian(Var y, Var x) {
  Graph& graph = y.graph();
  Transaction transaction(graph);
  const Dim rows = element_count(y.shape());
  const auto row = [&](const Vars& index, const Vars& /*slices*/) {
    return ScanResult{{index[0] + 1}, {grad(y, x, reshape(one_hot(index[0], rows), y.shape()))}};
  };
  const Var matrix = ops::replaying_scan(graph, {from_dim(graph, 0)}, {}, row, {rows}).outputs[0];
  Shape shape = y.shape();
  shape.insert(shape.end(), x.shape().begin(), x.shape().end());
  const Var result = reshape(matrix, shape);
  transaction.commit();
  return result;
}

Var hessian(Var y, Var x) {
  Transaction transaction(y.graph());
  const Var result = jacobian(grad(y, x), x);
  transaction.commit();
  return result;
}

// The Hessian is symmetric, so pulling v back through the gradient multiplies it by v.
std::vector<Var> hvp(Var y, const std::vector<Var>& xs, const std::vector<Var>& vectors) {
  Transaction transaction(y.graph());
  std::vector<Var> products = vjp(grad(y, xs), xs, vectors);
  transaction.commit_only(products);
  return products;
}

}  // namespace pullback
