#include "lowering/lowered_op.hpp"

#include "graph/build.hpp"

namespace pullback::ops {

Results apply_lowered(const OpDef& op, const Operands& inputs, const Attrs& attrs) {
  return apply_with_symbols(Access::variable(inputs.front()).graph(), op, inputs, attrs, 0, {});
}

}  // namespace pullback::ops
