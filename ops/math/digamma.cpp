#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var digamma(Var x) { return apply_op("digamma", {x}); }

namespace ops::digamma_op {
namespace {

Results expand(const Node& op) { return {polygamma(0, op.input())}; }

}  // namespace

OpDef define() {
  return {
      .name = "digamma",
      .summary = "The derivative of lgamma.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .expand = expand,
      .samples = [](Sampler& make) { return unary_samples(make, 0.4, 5); },
  };
}

}  // namespace ops::digamma_op
}  // namespace pullback
