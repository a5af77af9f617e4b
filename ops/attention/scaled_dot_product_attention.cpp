#include <algorithm>

#include "ops/attention/shared/attention.hpp"
#include "ops/attention/shared/attention_weights.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/draws.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var scaled_dot_product_attention(Var query, Var key, Var value, const AttentionOptions& options) {
  return apply_op("scaled_dot_product_attention", {query, key, value, options.mask},
                  ops::attention_attrs(options, false));
}

AttentionResult scaled_dot_product_attention_with_weights(Var query, Var key, Var value,
                                                          const AttentionOptions& options) {
  const Results results =
      query.graph().apply("scaled_dot_product_attention", {query, key, value, options.mask},
                          ops::attention_attrs(options, true));
  return {results[0], results[1]};
}

namespace ops::scaled_dot_product_attention_op {
namespace {

enum Input : std::uint8_t { query, key, value, mask };

// Query, key and value, with the axes before the heads broadcast.
std::vector<Var> operands_of(const Node& op) {
  std::vector<Var> operands(op.inputs().begin(), op.inputs().begin() + mask);
  check_attention_operands(op);
  const std::int64_t leading = std::max<std::int64_t>(op.input().rank() - 3, 0);
  std::optional<Shape> batch = Shape();
  for (const Var x : operands) {
    if (batch) batch = broadcast_shapes(*batch, subshape(x.shape(), 0, leading));
  }
  if (!batch) {
    fail("the axes before the heads of query {}, key {} and value {} do not broadcast.",
         op.input(query), op.input(key), op.input(value));
  }
  for (Var& x : operands) {
    Shape shape = x.shape();
    std::ranges::copy(*batch, shape.begin());
    if (shape != x.shape()) x = broadcast_to(x, shape);
  }
  return operands;
}

Masking masking_of(const Node& op, Var q, Var k) {
  Masking masking{.clearing = kernels::Clearing::blind};
  if (op.flag("is_causal")) masking.causal_offset = op.dim("causal_offset");
  const Var given = op.input(mask);
  if (!given.exists()) return masking;
  require_broadcasts_to(given, "mask", with_extent(q.shape(), q.rank() - 1, k.dim(-2)));
  if (is_integer(given.dtype())) {
    fail(
        "mask is {}. Cast it to bool to select keys, or to a floating-point dtype to add it to the "
        "scores.",
        given);
  }
  if (given.dtype() != boolean) masking.bias = cast(given, q.dtype());
  masking.visible = masking.bias.exists() ? not_equal(masking.bias, masking.fill) : given;
  return masking;
}

// A dropout that is switched off is not in the expansion, but may yet be switched on.
Results vmap(const Batching& op) {
  return op.number("dropout") > 0 && !key_of(op).exists() ? map_attention(op) : Results();
}

Results expand(const Node& op) {
  const std::vector<Var> x = operands_of(op);
  const Masking masking = masking_of(op, x[query], x[key]);
  const DropoutOptions dropping{.rate = probability_attr(op, "dropout"),
                                .training = op.flag("training"),
                                .key = key_of(op),
                                .stream = op.integer("stream")};
  if (!op.has("softcap") && !op.flag("with_weights")) {
    const Var q = x[query];
    Var factors;
    if (dropping.training && dropping.rate > 0) {
      const Type scores{q.dtype(), with_extent(q.shape(), q.rank() - 1, x[key].dim(-2))};
      factors = dropout_factors(
          op.graph(), scores, dropping.key,
          {{"rate", dropping.rate}, {"training", true}, {"stream", op.integer("stream")}});
    }
    return {attend(q, x[key], x[value], op.attr("scale"), masking, factors)};
  }

  Var scores = by_shared_heads(scaled_scores(op, x[query]), x[key], {.transpose_b = true});
  if (op.has("softcap"))
    scores = tanh(scores / positive_attr(op, "softcap")) * op.number("softcap");
  const AttentionWeights weights = masked_softmax(scores, masking);
  const Var kept = dropout(weights.values, dropping);
  const Var output = weights.unless_blind(by_shared_heads(kept, x[value]));
  return op.flag("with_weights") ? Results{output, weights.unless_blind(kept)} : Results{output};
}

Samples samples(Sampler& make) {
  const Tensor q = make.floats({2, 3, 2});
  const Tensor k = make.floats({2, 4, 2});
  const Tensor v = make.floats({2, 4, 3});
  return {
      {{q, k, v}},
      {{q, k, v, make.bools({3, 4})}, {{"is_causal", true}, {"scale", 0.3}}},
      {{q, k, v, make.floats({2, 1, 4})}, {{"softcap", 1.5}}},
      {{q, k, v}, {{"is_causal", true}, {"causal_offset", -1}}},
      {{q, k, v}, {{"dropout", 0.3}, {"training", true}}},
      {{make.floats({2, 4, 2, 2}), make.floats({1, 2, 3, 2}), make.floats({1, 2, 3, 1})}},
      {{make.floats({3, 2}), make.floats({1, 2}), make.floats({1, 2}), make.floats({})}},
      {{make.floats({0, 2}), make.floats({3, 2}), make.floats({3, 2})}, {{"is_causal", true}}},
      {{make.floats({3, 2}), make.floats({0, 2}), make.floats({0, 2})}},
      {{q, k, v}, {{"with_weights", true}, {"is_causal", true}, {"causal_offset", -1}}},
      {{q, v, v}, {}, "as many features"},
      {{q, k, q}, {}, "as many heads and positions"},
      {{make.floats({3, 3, 2}), k, v}, {}, "do not divide"},
      {{q, k, v, make.bools({4, 3})}, {}, "does not broadcast to [2, 3, 4]"},
      {{q, k, v, make.integers({4}, 0, 1)}, {}, "Cast it to bool"},
  };
}

}  // namespace

OpDef define() {
  return attention({
      .name = "scaled_dot_product_attention",
      .summary = "softmax(scale * query key') value, with masks and shared heads.",
      .inputs = {{"query"}, {"key"}, {"value"}},
      .vmap = vmap,
      .expand = expand,
      .samples = samples,
  });
}

}  // namespace ops::scaled_dot_product_attention_op
}  // namespace pullback
