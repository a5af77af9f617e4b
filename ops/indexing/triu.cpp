#include "ops/indexing/shared/triangle.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var triu(Var x, const Dim& offset) { return apply_op("triu", {x}, {{"offset", offset}}); }

Var triu(Var x, Var offset) { return apply_op("triu", {x, offset}); }

namespace ops::triu_op {

OpDef define() {
  return triangle({.name = "triu", .summary = "Matrices with zeros below one diagonal."}, true);
}

}  // namespace ops::triu_op
}  // namespace pullback
