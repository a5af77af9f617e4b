#include "ops/indexing/shared/triangle.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var tril(Var x, const Dim& offset) { return apply_op("tril", {x}, {{"offset", offset}}); }

Var tril(Var x, Var offset) { return apply_op("tril", {x, offset}); }

namespace ops::tril_op {

OpDef define() {
  return triangle({.name = "tril", .summary = "Matrices with zeros above one diagonal."}, false);
}

}  // namespace ops::tril_op
}  // namespace pullback
