#include "ops/shape/shared/reshaping.hpp"

#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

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
