#include <cmath>

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/draws.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/random.hpp"

namespace pullback {

Var random_exponential(Graph& graph, const Shape& shape, const RandomExponentialOptions& options) {
  return graph.apply("random_exponential", {options.key},
                     {{"shape", shape},
                      {"dtype", options.dtype},
                      {"rate", options.rate},
                      {"stream", options.stream}})[0];
}

namespace ops::random_exponential_op {
namespace {

// The uniform draw has 53 bits in every dtype: fewer would cut the tail short.
Kernel kernel(Binding& op) {
  return distribution_kernel(
      op, [rate = op.number("rate")]<class T>(const Draws& draws, T* y, std::int64_t begin,
                                              std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i)
          y[i] = convert<T>(-std::log1p(-draws.at(i).uniform()) / rate);
      });
}

Samples samples(Sampler& /*make*/) {
  return {{{}, {{"shape", Ints{3, 7}}, {"dtype", float64}, {"rate", 2.5}}},
          {{}, {{"shape", Ints{2}}, {"rate", 0}}, "must be positive"}};
}

}  // namespace

OpDef define() {
  return distribution(
      {
          .name = "random_exponential",
          .summary = "Exponentially distributed values, with mean 1 / rate.",
          .attrs = {{"rate", AttrType::number, 1.0}},
          .kernel = kernel,
          .samples = samples,
      },
      [](const Node& op) { positive_attr(op, "rate"); });
}

}  // namespace ops::random_exponential_op
}  // namespace pullback
