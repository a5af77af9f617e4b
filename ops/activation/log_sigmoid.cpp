#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var log_sigmoid(Var x) { return apply_op("log_sigmoid", {x}); }

namespace ops::log_sigmoid_op {
namespace {

Var formula(const Node& /*op*/, Var x) { return -softplus(-x); }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "log_sigmoid",
          .summary = "The logarithm of sigmoid(x).",
      },
      formula);
}

}  // namespace ops::log_sigmoid_op
}  // namespace pullback
