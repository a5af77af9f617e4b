#include "ops/attention/shared/attention_primitive.hpp"

#include <algorithm>

#include "graph/op_names.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/mapped_axes.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {

Var attend(Var query, Var key, Var value, const Attr& scale, const Masking& masking, Var factors) {
  return apply_op("attend", {query, key, value, masking.bias, masking.visible, factors},
                  {{"scale", scale},
                   {"fill", masking.fill == hidden_score ? Attr() : masking.fill},
                   {"causal_offset", masking.causal_offset},
                   {"clearing", masking.clearing}});
}

OpDef attention_primitive(OpDef op) {
  op.inputs.insert(op.inputs.begin(), {{"query"},
                                       {"key"},
                                       {"value"},
                                       {"bias", Role::value, Arity::optional},
                                       {"visible", Role::condition, Arity::optional}});
  op.inputs.push_back({"factors", Role::value, Arity::optional});
  op.domain = Domain::floating;
  op.attrs = {{"scale", AttrType::number, Attr()},
              {"fill", AttrType::number, Attr()},
              {"causal_offset", AttrType::dim, Attr()},
              {"clearing", AttrType::text, "none", {"none", "blind", "nan"}}};
  op.vmap = map_attention;
  return op;
}

Var factors_of(const Node& op) { return op.input(op.op().inputs.size() - 1); }

Var dropout_factors(Graph& graph, const Type& type, Var key, const Attrs& attrs) {
  const Var one = graph.constant(Tensor::full(type.dtype, {}, 1));
  return apply_op("dropout", {broadcast_to(one, type.shape), key}, attrs);
}

bool is_dropout_of_ones(const Node& node) {
  return node.is(op::dropout) && node.input().producer().is(op::broadcast_to) &&
         literal_of(node.input().producer().input()) == 1;
}

Results map_attention(const Batching& op) {
  std::vector<Var> inputs;
  for (std::size_t i = 0; i < op.inputs().size(); ++i) {
    const bool is_mask = i == attention_input::bias || i == attention_input::visible;
    inputs.push_back(is_mask ? broadcastable(op, i, op.input().rank()) : op.examples(i));
  }
  return reapply(op, inputs);
}

Masking masking_of_primitive(const Node& op) {
  Masking masking{.bias = op.input(attention_input::bias),
                  .visible = op.input(attention_input::visible),
                  .clearing = op.choice<kernels::Clearing>("clearing")};
  if (op.has("fill")) masking.fill = op.number("fill");
  if (op.has("causal_offset")) masking.causal_offset = op.dim("causal_offset");
  return masking;
}

Samples attend_samples(Sampler& make) {
  const Tensor q = make.floats({2, 3, 2});
  const Tensor k = make.floats({1, 3, 2});
  const Tensor v = make.floats({1, 3, 1});
  const Tensor visible =
      Tensor::from<std::int64_t>({3, 3}, {1, 0, 1, 0, 0, 0, 0, 1, 1}).cast(boolean);
  return {
      {{q, k, v, make.floats({2, 1, 3}), visible}, {{"scale", 0.3}, {"fill", -1}}},
      {{q, k, v, std::nullopt, visible}, {{"causal_offset", 1}, {"clearing", "blind"}}},
      {{q, q, q, std::nullopt, visible}, {{"clearing", "nan"}}},
      {{q, k, v, std::nullopt, std::nullopt, make.floats({2, 3, 3})}},
      {{make.floats({2, 2}), make.floats({0, 2}), make.floats({0, 1})}},
      {{make.floats({2, 1, 3, 2}), make.floats({1, 1, 3, 2}), make.floats({1, 1, 3, 2})},
       {},
       "the same axes before the heads"},
      {{q, k, v, make.floats({2})}, {}, "does not broadcast to [2, 3, 3]"},
  };
}

Dim heads_of(Var x) { return x.rank() > 2 ? x.dim(-3) : 1; }

void check_attention_operands(const Node& op) {
  const Var q = op.input(attention_input::query);
  const Var k = op.input(attention_input::key);
  const Var v = op.input(attention_input::value);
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

Shape attended_shape(const Node& op) {
  check_attention_operands(op);
  const Var q = op.input(attention_input::query);
  const Var k = op.input(attention_input::key);
  const Var v = op.input(attention_input::value);
  const auto batch = [](Var x) {
    return subshape(x.shape(), 0, std::max<std::int64_t>(x.rank() - 3, 0));
  };
  if (differ(batch(q), batch(k)) || differ(batch(q), batch(v)))
    fail("query {}, key {} and value {} must have the same axes before the heads.", q, k, v);
  const Shape scores = with_extent(q.shape(), q.rank() - 1, k.dim(-2));
  require_broadcasts_to(op.input(attention_input::bias), "bias", scores);
  require_broadcasts_to(op.input(attention_input::visible), "visible", scores);
  if (factors_of(op).exists()) require_shape(factors_of(op), "factors", scores);
  return with_extent(q.shape(), q.rank() - 1, v.dim(-1));
}

bool has_empty_operand(const Node& op) {
  return std::ranges::any_of(op.inputs(),
                             [](Var x) { return x.exists() && element_count(x.shape()) == 0; });
}

}  // namespace pullback::ops
