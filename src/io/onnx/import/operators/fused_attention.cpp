// ONNX Runtime's own operators for attention.
#include "io/onnx/import/operators/heads.hpp"
#include "io/onnx/import/operators/quantization.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/copying.hpp"
#include "pullback/ops/attention.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::onnx {
namespace {

Var heads_first(Var x, std::int64_t heads) { return swap_axes(cut_heads(x, heads), 1, 2); }

// Accepts attributes at the value that switches them off.
void require_off(Call& call, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (call.flag(name)) fail("{} is not supported.", name);
  }
}

std::optional<double> scale_of(Call& call) {
  const double scale = call.number("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

// From flags [batch, keys] or [batch, queries, keys], or from each row's end and perhaps its start.
Var visible_keys(Var mask, const Dim& batch, const Dim& keys) {
  if (mask.rank() == 2) return unsqueeze(mask > 0, {1, 2});
  if (mask.rank() == 3) return unsqueeze(mask > 0, 1);
  if (mask.rank() != 1) fail("the mask is {}, but must have 1 to 3 axes.", mask);
  const Var places = range(mask.graph(), keys);
  const auto per_row = [](Var bounds) { return ops::along_axis(bounds, 0, 4); };
  if (mask.dim(0) != 2 * batch) return places < per_row(reshape(mask, {batch}));
  return (places < per_row(narrow(mask, 0, 0, batch))) &
         (places >= per_row(narrow(mask, 0, batch, batch)));
}

// A masked key gets a large negative score, not minus infinity, so a row of them still attends.
Var attended(Call& call, Var query, Var key, Var value, Var mask, Var bias) {
  AttentionOptions options{.mask = bias,
                           .is_causal = call.flag("unidirectional"),
                           .causal_offset = key.dim(2) - query.dim(2),
                           .scale = scale_of(call)};
  const double filter = call.number("mask_filter_value", -10000);
  if (mask.exists()) {
    const Var zero = call.graph().constant(0, query.dtype());
    const Var penalty = where(visible_keys(mask, query.dim(0), key.dim(2)), zero, filter);
    options.mask = bias.exists() ? bias + penalty : penalty;
  }
  return join_heads(swap_axes(scaled_dot_product_attention(query, key, value, options), 1, 2));
}

// From the projections side by side, and a cache [2, batch, heads, length, features].
Results self_attention(Call& call, Var projected, Var mask, Var past, Var bias) {
  require_off(call, {"do_rotary", "past_present_share_buffer"});
  call.ignore("rotary_embedding_dim");
  const Ints sizes = call.integers("qkv_hidden_sizes", {});
  if (!sizes.empty() && sizes.size() != 3) fail("qkv_hidden_sizes must have 3 entries.");
  Vars x = split(
      projected,
      {.sizes = sizes.empty() ? Shape(3, projected.dim(-1) / 3) : to_shape(sizes), .axis = -1});
  for (Var& each : x) each = heads_first(each, call.integer("num_heads"));
  for (const int i : {0, 1}) x[i + 1] = after_cache(past.exists() ? past[i] : past, x[i + 1]);
  return {attended(call, x[0], x[1], x[2], mask, bias),
          call.wants(1) ? stack({x[1], x[2]}) : Var()};
}

Results convert_fused_attention(Call& call) {
  const Var projected = matmul(call.input(0), call.input(1), {.bias = call.optional_input(2)});
  return self_attention(call, projected, call.optional_input(3), call.optional_input(4),
                        call.optional_input(5));
}

Results convert_quantized_attention(Call& call) {
  const Var product = scaled_product(call.input(0), call.optional_input(6), call.setting(3),
                                     call.input(1), call.optional_input(7), call.setting(4));
  return self_attention(call, product + call.input(2), call.optional_input(5),
                        call.optional_input(8), {});
}

// Operands are [batch, length, heads * features], or packed as [batch, length, heads, 2 or 3,
// features]. Keys and values of four axes are projected already, with their heads first.
Results convert_multi_head_attention(Call& call) {
  Vars x;
  for (const std::size_t i : {0, 1, 2}) {
    const Var given = i == 0 ? call.input() : call.optional_input(i);
    if (given.exists() && given.rank() != 5) x.push_back(given);
    if (!given.exists() || given.rank() != 5) continue;
    if (!given.dim(3).is_constant() || given.dim(3).value() > 3)
      fail("\"{}\" packs too many operands.", given.name());
    for (const Var part : unstack(given, 3)) x.push_back(join_heads(part));
  }
  if (x.size() != 3) fail("it has {} operands, but needs query, key and value.", x.size());
  const Var bias = call.optional_input(3);
  Dim offset;
  for (Var& each : x) {
    if (each.rank() == 4) continue;
    if (bias.exists()) each = each + narrow(bias, 0, offset, each.dim(-1));
    offset = offset + each.dim(-1);
    each = heads_first(each, call.integer("num_heads"));
  }
  const Var key = after_cache(call.optional_input(6), x[1]);
  const Var value = after_cache(call.optional_input(7), x[2]);
  return {attended(call, x[0], key, value, call.optional_input(4), call.optional_input(5)), key,
          value};
}

// x is [batch, heads, length, features], and the positions are [batch or 1, length].
Var rotated(Var x, Var positions, Var cosines, Var sines, bool is_interleaved) {
  const auto at_positions = [&](Var table) { return unsqueeze(gather(table, positions), 1); };
  return rotary_embedding(x, at_positions(cosines), at_positions(sines), {is_interleaved});
}

Results convert_fused_rotary_embedding(Call& call) {
  require_off(call, {"is_packed_batching"});
  if (call.number("scale", 1) != 1) fail("scale must be 1.");
  const Var given = call.input();
  Var cosines = call.setting(2), sines = call.setting(3), positions = call.input(1);
  if (const std::int64_t turning = call.integer("rotary_embedding_dim", 0); turning > 0) {
    cosines = narrow(cosines, 1, 0, turning / 2);
    sines = narrow(sines, 1, 0, turning / 2);
  }
  std::int64_t heads = call.integer("num_heads", 0);
  if (given.rank() == 3 && heads == 0) heads = (given.dim(2) / (2 * cosines.dim(1))).value();
  const Var x = given.rank() == 4 ? given : heads_first(given, heads);
  // One number is the position of the first token.
  if (positions.rank() < 2)
    positions = unsqueeze(as_scalar(positions) + range(call.graph(), x.dim(2)), 0);
  const Var y = rotated(x, positions, cosines, sines, call.flag("interleaved"));
  return {given.rank() == 4 ? y : join_heads(swap_axes(y, 1, 2))};
}

Vars grouped_operands(Call& call) {
  const std::int64_t heads = call.integer("num_heads"), shared = call.integer("kv_num_heads");
  if (call.optional_input(1).exists()) {
    return {heads_first(call.input(0), heads), heads_first(call.input(1), shared),
            heads_first(call.input(2), shared)};
  }
  return split(heads_first(call.input(), (heads + 2 * Dim(shared)).value()),
               {.sizes = {heads, shared, shared}, .axis = 1});
}

// A sink is one more key, of that score, whose value is 0.
void add_sinks(Var sinks, Var query, Var& key, Var& value, AttentionOptions& options) {
  const Var scores =
      options.mask.dtype() == boolean
          ? where(options.mask, query.graph().constant(0, query.dtype()), hidden_score)
          : options.mask;
  const Shape rows = ops::with_extent(query.shape(), 3, 1);
  options.mask = concat({broadcast_to(scores, ops::with_extent(rows, 3, key.dim(2))),
                         broadcast_to(ops::along_axis(sinks, 1, 4), rows)},
                        3);
  for (Var* each : {&key, &value}) *each = pad(*each, {0, 1}, {.axes = 2});
}

// Each row has a length of its own, and its new tokens end there, unless they are a prompt that is
// padded on the right. The cache may have room to spare.
Results convert_group_query_attention(Call& call) {
  require_off(call, {"qk_output", "sliding_window_cache", "kv_cache_bit_width"});
  for (const char* name : {"k_quant_type", "v_quant_type"})
    call.choice<bool>(name, {{"NONE", false}});
  for (const char* name : {"q_norm_epsilon", "k_norm_epsilon", "qk_norm_epsilon"})
    call.ignore(name);
  Graph& graph = call.graph();
  Vars x = grouped_operands(call);
  const Dim length = x[0].dim(2), total = to_extent(call.input(6));
  const Var ends = reshape(cast(call.input(5), int64), {x[0].dim(0), 1}) + 1;
  const Var cached = maximum(ends - from_dim(graph, length), 0);
  const Var positions = cached + range(graph, length);
  const bool is_interleaved = call.flag("rotary_interleaved");
  const Var cosines = call.optional_setting(7), sines = call.optional_setting(8),
            ids = call.optional_input(9);
  for (int i = 0; i < (call.flag("do_rotary") ? 2 : 0); ++i)
    x[i] = rotated(x[i], ids.exists() ? ids : positions, cosines, sines, is_interleaved);

  const Var past = call.optional_input(3);
  const Dim room = past.exists() ? max(total, past.dim(2)) : total;
  const Var places = range(graph, room), rows = unsqueeze(positions, {1, 3});
  for (const std::size_t i : {1, 2}) {
    const Var old = past.exists()
                        ? pad(call.input(2 + i), {0, room - past.dim(2)}, {.axes = 2})
                        : full(graph, x[i].dtype(), ops::with_extent(x[i].shape(), 2, room), 0);
    const Var kept = where(unsqueeze(places < cached, {1, 3}), old, 0);
    x[i] = scatter_along_axis(kept, rows, x[i], {.axis = 2, .wrap = false});
  }

  AttentionOptions options{.mask = call.optional_input(10), .scale = scale_of(call)};
  if (options.mask.exists())
    options.mask = pad(options.mask, {0, room - options.mask.dim(-1)}, {.axes = -1});
  Var visible = places < unsqueeze(ends, {1, 3});
  if (call.flag("causal", true)) visible = visible & (places <= rows);
  if (const std::int64_t window = call.integer("local_window_size", -1); window >= 0)
    visible = visible & (places > rows - window);
  options.mask = restricted(options.mask, visible);
  if (const double cap = call.number("softcap", 0); cap > 0) options.softcap = cap;
  Var key = x[1], value = x[2], sinks = call.optional_input(11);
  if (call.integer("smooth_softmax", 0) == 1 && !sinks.exists())
    sinks = full(graph, key.dtype(), {1}, 0);
  if (sinks.exists()) add_sinks(sinks, x[0], key, value, options);
  return {join_heads(swap_axes(scaled_dot_product_attention(x[0], key, value, options), 1, 2)),
          x[1], x[2]};
}

}  // namespace

Converters fused_attention_converters() {
  return {
      {"com.microsoft.Attention", convert_fused_attention, 1},
      {"com.microsoft.GroupQueryAttention", convert_group_query_attention, 1},
      {"com.microsoft.MultiHeadAttention", convert_multi_head_attention, 1},
      {"com.microsoft.QAttention", convert_quantized_attention, 1},
      {"com.microsoft.RotaryEmbedding", convert_fused_rotary_embedding, 1},
  };
}

}  // namespace pullback::onnx
