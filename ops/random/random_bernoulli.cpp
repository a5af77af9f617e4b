#include "ops/kit/draws.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/random.hpp"

namespace pullback {

Var random_bernoulli(Var probabilities, const RandomBernoulliOptions& options) {
  return apply_op("random_bernoulli", {probabilities, options.key}, {{"stream", options.stream}});
}

namespace ops::random_bernoulli_op {
namespace {

Results expand(const Node& op) {
  const Var probabilities = op.input();
  return {draw_uniform(op, probabilities.shape(), promote(probabilities.dtype(), float32)) <
          probabilities};
}

Samples samples(Sampler& make) {
  return {{{make.floats({3, 5}, 0, 1)}}, {{make.floats({}, 0, 1)}}, {{make.floats({0, 2})}}};
}

}  // namespace

OpDef define() {
  return drawing({
      .name = "random_bernoulli",
      .summary = "A bool for each probability, true that often.",
      .inputs = {{"probabilities"}},
      .domain = Domain::floating,
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = samples,
  });
}

}  // namespace ops::random_bernoulli_op
}  // namespace pullback
