#include "lowering/invariance.hpp"

#include "graph/data.hpp"

namespace pullback {

bool is_optimizing(const Node& node) {
  return Access::data(node.graph()).planning.purpose == detail::Purpose::optimized_plan;
}

bool is_invariant(Var variable) {
  return Access::data(variable.graph()).planning.purpose == detail::Purpose::optimized_plan &&
         Access::data(variable).is_invariant();
}

}  // namespace pullback
