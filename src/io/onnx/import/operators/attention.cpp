// Attention, and the other operators of language models that keep a cache or a state.
#include "pullback/ops/attention.hpp"

#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/operators/heads.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/conv.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::onnx {
namespace {

// An input of Attention as [batch, heads, length, features].
Var with_heads(Call& call, std::size_t index, std::string_view attribute) {
  const Var x = call.input(index);
  if (x.rank() != 4) return swap_axes(cut_heads(x, call.integer(attribute)), 1, 2);
  const std::int64_t heads = call.integer(attribute, 0);
  if (heads != 0 && ops::differ(heads, x.dim(1)))
    fail("{} is {}, but \"{}\" is {}.", attribute, heads, x.name(), x);
  return x;
}

// A mask that is too short hides the keys beyond it. Only in opset 23 may its last axis broadcast.
Var attention_mask(Call& call, const Dim& keys) {
  Var mask = call.optional_input(3);
  if (!mask.exists()) return mask;
  if (is_integer(mask.dtype())) mask = cast(mask, call.input().dtype());
  if (mask.rank() == 0 || mask.dim(-1) == keys) return mask;
  if (call.opset() < 24 && !ops::differ(mask.dim(-1), 1)) return mask;
  return pad(mask, {0, max(keys - mask.dim(-1), 0)},
             {.axes = -1, .value = mask.dtype() == boolean ? 0 : hidden_score});
}

// Adds to the mask what the positions of queries and keys decide. Causality stays an option of our
// op where it can, since that skips the hidden half.
void mask_positions(Call& call, const Dim& queries, const Dim& keys, AttentionOptions& options) {
  Graph& graph = call.graph();
  const Var lengths = call.optional_input(6);
  const Var past = call.optional_input(4);
  if (lengths.exists() && past.exists()) fail("nonpad_kv_seqlen cannot be combined with past_key.");
  const Dim cached = past.exists() ? past.dim(2) : 0;
  const Var key_places = range(graph, keys);
  const Var ends = lengths.exists() ? ops::along_axis(lengths, 0, 4) : Var();
  const Var offset = ends.exists() ? ends - from_dim(graph, queries) : from_dim(graph, cached);
  const Var ahead = key_places - (unsqueeze(range(graph, queries), 1) + offset);

  if (ends.exists()) options.mask = restricted(options.mask, key_places < ends);
  if (const std::int64_t left = call.integer("left_window_size", -1); left >= 0)
    options.mask = restricted(options.mask, ahead >= -left);
  if (const std::int64_t right = call.integer("right_window_size", -1); right >= 0)
    options.mask = restricted(options.mask, ahead <= right);
  if (!call.flag("is_causal")) return;
  if (ends.exists() || call.wants(3)) {
    options.mask = restricted(options.mask, ahead <= 0);
  } else {
    options.is_causal = true;
    options.causal_offset = cached;
  }
}

// The scores after 0: scaling, 1: capping, 2: masking, or 3: the softmax.
Var attention_scores(Var query, Var key, const AttentionOptions& options, std::int64_t stage) {
  if (stage < 0 || stage > 3) fail("qk_matmul_output_mode is {}, but must be 0 to 3.", stage);
  const Var keys = repeat(widened(key), query.dim(1) / key.dim(1), 1);
  Var scores = matmul(widened(query), keys, {.transpose_b = true});
  scores = options.scale ? scores * *options.scale
                         : scores * rsqrt(from_dim(query.graph(), query.dim(3), scores.dtype()));
  if (stage >= 1 && options.softcap) scores = tanh(scores / *options.softcap) * *options.softcap;
  if (stage < 2) return scores;
  const Var mask = options.mask;
  if (!mask.exists()) return stage == 2 ? scores : softmax(scores);
  const bool selects = mask.dtype() == boolean;
  scores = selects ? where(mask, scores, hidden_score) : scores + mask;
  if (stage == 2) return scores;
  const Var visible = broadcast_to(selects ? mask : not_equal(mask, hidden_score), scores.shape());
  const Var sees_any = any(visible, {.axes = -1, .keepdims = true});
  return where(sees_any, softmax(where(sees_any, scores, 0)), 0);
}

Results convert_attention(Call& call) {
  if (call.optional_input(4).exists() != call.optional_input(5).exists())
    fail("past_key and past_value go together. Give both or neither.");
  Var query = with_heads(call, 0, "q_num_heads");
  const Var key = after_cache(call.optional_input(4), with_heads(call, 1, "kv_num_heads"));
  const Var value = after_cache(call.optional_input(5), with_heads(call, 2, "kv_num_heads"));
  const DType dtype = query.dtype();
  // The half types are computed in float32 anyway, and the op promotes its operands.
  if (call.dtype("softmax_precision", float32) == float64) query = cast(query, float64);

  AttentionOptions options{.mask = attention_mask(call, key.dim(2)),
                           .scale = call.find<double>("scale")};
  if (const double cap = call.number("softcap", 0); cap > 0) options.softcap = cap;
  mask_positions(call, query.dim(2), key.dim(2), options);
  const Var y = cast(scaled_dot_product_attention(query, key, value, options), dtype);
  const std::int64_t stage = call.integer("qk_matmul_output_mode", 0);
  return {call.input().rank() == 3 ? join_heads(swap_axes(y, 1, 2)) : y, key, value,
          call.wants(3) ? cast(attention_scores(query, key, options, stage), dtype) : Var()};
}

Results convert_rotary_embedding(Call& call) {
  const Var given = call.input();
  const bool has_heads = given.rank() == 4;
  call.ignore("num_heads");
  const Var x = has_heads ? given : cut_heads(given, call.integer("num_heads"));
  const std::int64_t turning = call.integer("rotary_embedding_dim", 0);
  const Dim pairs = (turning == 0 ? x.dim(3) : turning) / 2;
  const Var positions = call.optional_input(3);
  const auto per_token = [&](std::size_t index) {
    const Var cache = call.setting(index);
    const Var angles = positions.exists() ? gather(cache, positions) : cache;
    if (angles.rank() != 3 || ops::differ(angles.dim(2), pairs))
      fail("the angles are {}, but must be [batch, length, {}].", angles, pairs);
    return unsqueeze(angles, has_heads ? 1 : 2);
  };
  const Var cosines = per_token(1);
  const Var y = rotary_embedding(x, cosines, per_token(2), {call.flag("interleaved")});
  return {has_heads ? y : join_heads(y)};
}

// S = exp(decay) * S, then S += key' beta (value - key S), and the output is scale * query S. Each
// update rule leaves out some of these terms.
Results convert_linear_attention(Call& call) {
  const auto [decays, corrects] =
      call.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"linear", {false, false}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}}});
  call.ignore("chunk_size");
  const std::int64_t heads = call.integer("kv_num_heads");
  const Var query = cut_heads(call.input(0), call.integer("q_num_heads"));
  const Var value = cut_heads(call.input(2), heads);
  const Dim& batch = query.dim(0);
  const Dim& length = query.dim(1);
  const Dim& features = query.dim(3);
  // As [length, batch, heads, rows, columns].
  const auto steps = [&](Var x, const Dim& count, const Dim& rows, const Dim& columns) {
    return swap_axes(reshape(widened(x), {batch, length, count, rows, columns}), 0, 1);
  };
  Vars sequences = {steps(query, heads, query.dim(2) / heads, features),
                    steps(call.input(1), heads, 1, features), steps(value, heads, 1, value.dim(3))};
  if (decays)
    sequences.push_back(exp(steps(call.input(4), heads, call.input(4).dim(2) / heads, 1)));
  if (corrects) sequences.push_back(steps(call.input(5), call.input(5).dim(2), 1, 1));

  const Shape shape = {batch, heads, features, value.dim(3)};
  const DType dtype = sequences[0].dtype();
  const Var past = call.optional_input(3);
  if (past.exists()) ops::require_shape(past, "past_state", shape);
  const Var start =
      past.exists() ? reshape(cast(past, dtype), shape) : full(call.graph(), dtype, shape, 0);
  const auto step = [&, decays = decays, corrects = corrects](const Vars& carry, const Vars& now) {
    Var state = decays ? carry[0] * now[3] : carry[0];
    const Var written = corrects ? now.back() * (now[2] - matmul(now[1], state)) : now[2];
    state = reshape(state + swap_axes(now[1], 2, 3) * written, shape);
    return ScanResult{{state}, {matmul(now[0], state)}};
  };
  const ScanResult all = scan({start}, sequences, step);
  Var y = reshape(swap_axes(all.outputs[0], 0, 1), {batch, length, query.dim(2) * value.dim(3)});
  const double scale = call.number("scale", 0);
  y = scale != 0 ? y * scale : y * rsqrt(from_dim(call.graph(), features, dtype));
  return {cast(y, query.dtype()), cast(all.carry[0], (past.exists() ? past : query).dtype())};
}

Results convert_causal_conv_with_state(Call& call) {
  const Var x = call.input(0);
  const Var weights = call.input(1);
  const Dim history = weights.dim(2) - 1;
  const Var past = call.optional_input(3);
  if (past.exists()) ops::require_shape(past, "past_state", {x.dim(0), x.dim(1), history});
  const Var padded = past.exists() ? concat({past, x}, 2) : pad(x, {history, 0}, {.axes = 2});
  const Var y = depthwise_conv(widened(padded), weights, {.bias = call.optional_input(2)});
  const bool activates =
      call.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  return {cast(activates ? silu(y) : y, x.dtype()), narrow(padded, 2, x.dim(2), history)};
}

Results convert_tensor_scatter(Call& call) {
  const Var cache = call.input(0);
  const Var update = call.input(1);
  const std::int64_t axis = normalize_axis(call.integer("axis", -2), cache);
  if (axis == 0) fail("axis must not be 0, which is the batch.");
  ops::require_shape(update, "update", ops::with_extent(cache.shape(), axis, update.dim(axis)));
  Var places = ops::along_axis(range(call.graph(), update.dim(axis)), axis, cache.rank());
  if (const Var starts = call.optional_input(2); starts.exists())
    places = places + ops::along_axis(starts, 0, cache.rank());
  if (call.choice<bool>("mode", {{"linear", false}, {"circular", true}}))
    places = mod(places, from_dim(call.graph(), cache.dim(axis)));
  return {scatter_along_axis(cache, places, update, {.axis = axis, .wrap = false})};
}

}  // namespace

Converters attention_converters() {
  return {
      {"Attention", convert_attention},
      {"CausalConvWithState", convert_causal_conv_with_state},
      {"LinearAttention", convert_linear_attention},
      {"RotaryEmbedding", convert_rotary_embedding},
      {"TensorScatter", convert_tensor_scatter},
  };
}

}  // namespace pullback::onnx
