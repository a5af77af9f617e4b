#include <limits>

#include "ops/support/attention.hpp"
#include "ops/support/bounded_attr.hpp"
#include "ops/support/draws.hpp"
#include "ops/support/op.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var scaled_dot_product_attention(Var query, Var key, Var value, const AttentionOptions& options) {
  return apply_op("scaled_dot_product_attention", {query, key, value, options.mask},
                  ops::attention_attrs(options));
}

namespace ops::scaled_dot_product_attention_op {
namespace {

enum Input : std::uint8_t { query, key, value, mask };

constexpr double hidden = -std::numeric_limits<double>::infinity();

Dim heads_of(Var x) { return x.rank() > 2 ? x.dim(-3) : 1; }

void check_operands(Var q, Var k, Var v) {
  require_min_rank(q, "query", 2);
  if (k.rank() != q.rank() || v.rank() != q.rank()) {
    fail("query {}, key {} and value {} must have one rank.", q, k, v);
  }
  if (differ(q.dim(-1), k.dim(-1)))
    fail("query {} and key {} must have as many features, on the last axis.", q, k);
  if (differ(k.dim(-2), v.dim(-2)) || differ(heads_of(k), heads_of(v))) {
    fail("key {} and value {} must have as many heads and positions.", k, v);
  }
  if (heads_of(q) != heads_of(k) && (heads_of(k) == 0 || differ(heads_of(q) % heads_of(k), 0))) {
    fail("query {} has {} heads, which the {} of key {} do not divide.", q, heads_of(q),
         heads_of(k), k);
  }
}

// Each head of a times its shared head of b. The heads that share one are more rows of one product,
// so b is not repeated.
Var by_shared_heads(Var a, Var b, const MatmulOptions& options) {
  if (heads_of(a) == heads_of(b)) return matmul(a, b, options);
  const auto with_rows = [](Var x, const Dim& heads, const Dim& rows) {
    return reshape(x, with_extent(with_extent(x.shape(), x.rank() - 3, heads), x.rank() - 2, rows));
  };
  const Var stacked = with_rows(a, heads_of(b), heads_of(a) / max(heads_of(b), 1) * a.dim(-2));
  return with_rows(matmul(stacked, b, options), heads_of(a), a.dim(-2));
}

Var scores_of(const Node& op) {
  const Var q = op.input(query);
  const Var scaled = op.has("scale")
                         ? q * op.number("scale")
                         : q * rsqrt(from_dim(op.graph(), max(q.dim(-1), 1), q.dtype()));
  Var scores = by_shared_heads(scaled, op.input(key), {.transpose_b = true});
  if (op.has("softcap")) {
    const double cap = positive_attr(op, "softcap");
    scores = tanh(scores / cap) * cap;
  }
  return scores;
}

// Which query sees which key, in a shape that broadcasts to the scores; none if all see all.
Var visibility(const Node& op, Var given, Var scores) {
  const Var allowed = !given || given.dtype() == boolean ? given : not_equal(given, hidden);
  if (!op.flag("is_causal")) return allowed;
  Graph& graph = op.graph();
  const Var latest = range(graph, scores.dim(-2)) + from_dim(graph, op.dim("causal_offset"));
  const Var earlier = range(graph, scores.dim(-1)) <= unsqueeze(latest, -1);
  return allowed ? logical_and(allowed, earlier) : earlier;
}

// The mask as bool or in the scores' dtype, with at least one axis; none if it is absent.
Var mask_of(const Node& op, Var scores) {
  const Var given = op.input(mask);
  if (!given) return {};
  require_broadcasts_to(given, "mask", scores.shape());
  if (is_integer(given.dtype())) {
    fail(
        "mask is {}. Cast it to bool to select keys, or to a floating-point dtype to add it to the "
        "scores.",
        given);
  }
  const Var typed = given.dtype() == boolean ? given : cast(given, scores.dtype());
  return typed.rank() == 0 ? reshape(typed, {1}) : typed;
}

Results expand(const Node& op) {
  check_operands(op.input(query), op.input(key), op.input(value));
  Var scores = scores_of(op);
  const Var given = mask_of(op, scores);
  if (given && given.dtype() != boolean) scores = scores + given;
  Var sees_any;
  if (const Var visible = visibility(op, given, scores)) {
    // A query that sees nothing gets even weights in place of 0 / 0, and its result is cleared.
    sees_any = any(visible, {.axes = -1, .keepdims = true});
    scores =
        where(visible, scores, where(sees_any, hidden, full(op.graph(), scores.dtype(), {}, 0)));
  }
  const Var weights = dropout(softmax(scores), {.rate = probability_attr(op, "dropout"),
                                                .training = op.flag("training"),
                                                .key = key_of(op),
                                                .stream = op.integer("stream")});
  const Var result = by_shared_heads(weights, op.input(value), {});
  return {sees_any ? where(sees_any, result, 0) : result};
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
      .expand = expand,
      .samples = samples,
  });
}

}  // namespace ops::scaled_dot_product_attention_op
}  // namespace pullback
