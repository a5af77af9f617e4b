#include "ops/support/reshaping.hpp"

#include "ops/support/op.hpp"
#include "ops/support/setting.hpp"

namespace pullback::ops {

OpDef reshaping(OpDef op) {
  op.inputs = {{"x"}, {"axes", Role::setting, Arity::optional}};
  op.attrs = {{"axes", AttrType::integers, Attr()}};
  op.traits = {.view = true, .halves = true};
  op.vjp = [](const Backward& node) -> Gradients {
    return {reshape(node.grad(), node.input().shape())};
  };
  op.simplify = [](const Rewrite& node) {
    return node.has("axes") ? Results{reshape(node.input(), node.output().shape())}
                            : inline_settings(node);
  };
  return op;
}

}  // namespace pullback::ops
