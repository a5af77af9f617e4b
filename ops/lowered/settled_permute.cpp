#include "ops/lowered/settled_permute.hpp"

#include "ops/support/lowered.hpp"
#include "ops/support/permutation.hpp"

namespace pullback::ops {

Var settle_permute(Var x) {
  // Rules know a permute by its name.
  static const OpDef settled = [] {
    OpDef op = find_op("permute");
    op.name = "settled_permute";
    op.simplify = nullptr;
    return op;
  }();
  const std::optional<Ints> perm = permutation_of(x);
  return perm ? apply_lowered(settled, {x.producer().input()}, {{"perm", *perm}})[0] : x;
}

}  // namespace pullback::ops
