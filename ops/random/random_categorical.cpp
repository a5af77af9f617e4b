#include <algorithm>
#include <cmath>
#include <span>

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/draws.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/random.hpp"

namespace pullback {

Var random_categorical(Var logits, const RandomCategoricalOptions& options) {
  return apply_op("random_categorical", {logits, options.key},
                  {{"samples", options.samples}, {"stream", options.stream}});
}

namespace ops::random_categorical_op {
namespace {

Types infer(const Inference& op) {
  const Var logits = op.input();
  require_min_rank(logits, "logits", 1);
  require_keys_for(op, subshape(logits.shape(), 0, logits.rank() - 1));
  if (logits.dim(-1) == 0) fail("logits is {}, which has no classes to draw from.", logits);
  return {{int64, with_extent(logits.shape(), logits.rank() - 1, count_attr(op, "samples"))}};
}

// The running sums of the classes' weights, the largest of which is 1.
template <class T>
void accumulate_weights(const T* logits, std::int64_t row, std::span<double> sums) {
  const double largest = *std::max_element(logits, logits + sums.size());
  double total = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = total += std::exp(logits[i] - largest);
  if (std::isnan(total)) {
    fail(
        "row {} of logits is no distribution. It needs a finite value, and neither NaN nor "
        "+infinity.",
        row);
  }
}

Kernel kernel(Binding& op) {
  const kernels::AroundAxis shape = around_axis(op.input().shape(), op.input().rank() - 1);
  const std::int64_t count = op.integer("samples");
  const std::int64_t stream = op.integer("stream");
  const std::int64_t rows_per_key = shape.outer / key_count(op);
  op.reserve_scratch(op.threads() * shape.extent * sizeof(double));
  return dispatch_floating(op.input().dtype(), [&]<class T>() -> Kernel {
    return [shape, count, stream, rows_per_key](const Buffers& buffers) {
      parallel_tasks(shape.outer, [&](std::int64_t row, int worker) {
        const std::span<double> sums(
            reinterpret_cast<double*>(buffers.scratch) + worker * shape.extent, shape.extent);
        accumulate_weights(buffers.input<T>() + row * shape.extent, row, sums);
        const std::int64_t key = row / rows_per_key;
        const Draws draws(buffers.input<std::uint64_t>(1) + 2 * key, stream);
        for (std::int64_t i = row * count; i < (row + 1) * count; ++i) {
          const double point = draws.at(i - key * rows_per_key * count).uniform() * sums.back();
          buffers.output<std::int64_t>()[i] = std::ranges::upper_bound(sums, point) - sums.begin();
        }
      });
    };
  });
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 5})}, {{"samples", 3}}},
      {{make.floats({3})}},
      {{make.floats({0, 2})}},
      {{make.floats({2, 0})}, {}, "no classes"},
      {{make.floats({2})}, {{"samples", 0}}, "at least 1"},
  };
}

}  // namespace

OpDef define() {
  return drawing({
      .name = "random_categorical",
      .summary = "Classes drawn from softmax(logits) along the last axis, with replacement.",
      .inputs = {{"logits"}},
      .domain = Domain::floating,
      .attrs = {{"samples", AttrType::integer, 1}},
      .axes = {Carried::leading},
      .infer = infer,
      .no_gradient = "its result is an index",
      .kernel = kernel,
      .samples = samples,
  });
}

}  // namespace ops::random_categorical_op
}  // namespace pullback
