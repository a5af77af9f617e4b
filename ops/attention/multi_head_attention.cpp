#include "ops/attention/shared/attention.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/draws.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

namespace {

Results attend_in_heads(Var query, Var key, Var value, const MultiHeadAttentionWeights& weights,
                        const MultiHeadAttentionOptions& options, bool with_weights) {
  Attrs attrs = ops::attention_attrs(options.attention, with_weights);
  attrs.insert(attrs.end(), {{"heads", options.heads}, {"shared_heads", options.shared_heads}});
  return query.graph().apply(
      "multi_head_attention",
      {query, key, value, weights.query.weight, weights.key.weight, weights.value.weight,
       weights.output.weight, weights.query.bias, weights.key.bias, weights.value.bias,
       weights.output.bias, options.attention.mask},
      attrs);
}

}  // namespace

Var multi_head_attention(Var query, Var key, Var value, const MultiHeadAttentionWeights& weights,
                         const MultiHeadAttentionOptions& options) {
  return attend_in_heads(query, key, value, weights, options, false)[0];
}

AttentionResult multi_head_attention_with_weights(Var query, Var key, Var value,
                                                  const MultiHeadAttentionWeights& weights,
                                                  const MultiHeadAttentionOptions& options) {
  const Results results = attend_in_heads(query, key, value, weights, options, true);
  return {results[0], results[1]};
}

namespace ops::multi_head_attention_op {
namespace {

// There is a weight and a bias for each of the first four, in their order.
enum Input : std::uint8_t {
  query,
  key,
  value,
  output,
  first_weight = 3,
  first_bias = 7,
  mask = 11
};

Var project(const Node& op, Input which, Var x) {
  return with_context(
      [&] { return op.op().inputs[first_weight + which].name; },
      [&] { return linear(x, op.input(first_weight + which), op.input(first_bias + which)); });
}

// Between [..., length, heads, features] and [..., heads, length, features].
Var swap_heads_and_length(Var x) { return swap_axes(x, -3, -2); }

Var project_to_heads(const Node& op, Input which, std::int64_t heads) {
  require_min_rank(op.input(which), op.op().inputs[which].name, 2);
  const Var x = project(op, which, op.input(which));
  if (differ(x.dim(-1) % heads, 0)) {
    fail("{} makes {} features, which {} heads cannot share evenly.",
         op.op().inputs[first_weight + which].name, x.dim(-1), heads);
  }
  Shape shape = with_extent(x.shape(), x.rank() - 1, heads);
  shape.push_back(x.dim(-1) / heads);
  return swap_heads_and_length(reshape(x, shape));
}

Results expand(const Node& op) {
  const std::int64_t heads = count_attr(op, "heads");
  const std::int64_t shared = op.has("shared_heads") ? count_attr(op, "shared_heads") : heads;
  Attrs attrs = op.attrs();
  std::erase_if(attrs, [](const auto& attr) { return attr.first.ends_with("heads"); });
  Results results =
      op.graph().apply("scaled_dot_product_attention",
                       {project_to_heads(op, query, heads), project_to_heads(op, key, shared),
                        project_to_heads(op, value, shared), op.input(mask), key_of(op)},
                       attrs);
  results[0] = project(op, output, merge_last_axes(swap_heads_and_length(results[0])));
  return results;
}

Samples samples(Sampler& make) {
  const auto sample = [&](const std::vector<Ints>& shapes, Attrs attrs, const char* error = "") {
    Sample made{{}, std::move(attrs), error};
    for (const Ints& shape : shapes) made.inputs.emplace_back(make.floats(shape, -1, 1));
    return made;
  };
  return {
      sample({{2, 2, 3},
              {2, 3, 2},
              {2, 3, 1},
              {4, 3},
              {4, 2},
              {2, 1},
              {3, 2},
              {4},
              {4},
              {2},
              {3},
              {2, 3}},
             {{"heads", 2}}),
      sample({{3, 2}, {3, 2}, {3, 2}, {4, 2}, {2, 2}, {1, 2}, {2, 2}}, {{"heads", 2},
                                                                        {"shared_heads", 1},
                                                                        {"is_causal", true},
                                                                        {"dropout", 0.2},
                                                                        {"training", true}}),
      sample({{3, 2}, {2, 2}, {2, 2}, {2, 2}, {2, 2}, {2, 2}, {2, 2}},
             {{"heads", 2}, {"with_weights", true}}),
      sample({{0, 2}, {3, 2}, {3, 2}, {2, 2}, {2, 2}, {2, 2}, {2, 2}}, {{"heads", 1}}),
      sample({{3, 2}, {3, 2}, {3, 2}, {3, 2}, {3, 2}, {3, 2}, {2, 3}}, {{"heads", 2}},
             "cannot share evenly"),
      sample({{3, 2}, {3, 2}, {3, 2}, {2, 2}, {2, 3}, {2, 2}, {2, 2}}, {{"heads", 2}},
             "key_weight"),
  };
}

}  // namespace

OpDef define() {
  return attention({
      .name = "multi_head_attention",
      .summary = "Attention in several heads, with the projections before and after it.",
      .inputs = {{"query"},
                 {"key"},
                 {"value"},
                 {"query_weight"},
                 {"key_weight"},
                 {"value_weight"},
                 {"output_weight"},
                 {"query_bias", Role::value, Arity::optional},
                 {"key_bias", Role::value, Arity::optional},
                 {"value_bias", Role::value, Arity::optional},
                 {"output_bias", Role::value, Arity::optional}},
      .attrs = {{"heads", AttrType::integer}, {"shared_heads", AttrType::integer, Attr()}},
      .expand = expand,
      .samples = samples,
  });
}

}  // namespace ops::multi_head_attention_op
}  // namespace pullback
