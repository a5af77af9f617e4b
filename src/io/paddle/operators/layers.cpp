// Products, normalisations and the other layers without a window.
#include "io/paddle/call.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::paddle {
namespace {

Value convert_matmul(Call& call) {
  const Var a = call.input(0), b = call.input(1);
  return matmul(
      a, b, {call.flag("transpose_x") && a.rank() > 1, call.flag("transpose_y") && b.rank() > 1});
}

Value convert_linear(Call& call) {
  const bool is_transposed = call.has("transpose_weight") && call.flag("transpose_weight");
  return matmul(call.input(0), call.input(1), {false, is_transposed, call.optional_input(2)});
}

// The padding's row reads as zeros, whatever it holds.
Value convert_embedding(Call& call) {
  call.ignore("sparse");
  const std::int64_t padding = call.integer("padding_idx");
  const Var ids = call.input(0), rows = embedding(call.input(1), ids);
  return padding < 0 ? rows : where(unsqueeze(equal(ids, padding), -1), 0, rows);
}

Value convert_batch_norm(Call& call) {
  const Var mean = call.input(1), variance = call.input(2);
  const Var scale = call.optional_input(3).exists() ? call.input(3) : ones_like(mean);
  const Var bias = call.optional_input(4).exists() ? call.input(4) : zeros_like(mean);
  const BatchNormOptions options{call.layout("data_format"), call.number("epsilon"),
                                 call.number("momentum")};
  const bool is_test = call.flag("is_test"), is_trainable = call.flag("trainable_statistics");
  if (call.flag("use_global_stats") || (is_test && !is_trainable))
    return batch_norm(call.input(), scale, bias, mean, variance, options);
  return batch_norm_training(call.input(), scale, bias, mean, variance, options).y;
}

// Scale and bias are flat.
Value convert_layer_norm(Call& call) {
  const Var x = call.input();
  const std::int64_t axis = normalize_axis(call.integer("begin_norm_axis"), x);
  const auto shaped = [&](Var values) {
    return values.exists() && axis + 1 < x.rank()
               ? reshape(values, ops::subshape(x.shape(), axis, x.rank()))
               : values;
  };
  return layer_norm(x, shaped(call.optional_input(1)), shaped(call.optional_input(2)),
                    {axis, call.number("epsilon")});
}

Value convert_group_norm(Call& call) {
  return group_norm(call.input(), call.optional_input(1), call.optional_input(2),
                    {call.integer("groups"), call.layout("data_format"), call.number("epsilon")});
}

Value convert_instance_norm(Call& call) {
  return instance_norm(call.input(), call.optional_input(1), call.optional_input(2),
                       {.epsilon = call.number("epsilon")});
}

Value convert_affine_channel(Call& call) {
  return affine_channel(call.input(), call.input(1), call.input(2), {call.layout("data_layout")});
}

Value convert_prelu(Call& call) {
  const Var slope = call.text("mode") == "all" ? as_scalar(call.input(1)) : call.input(1);
  return prelu(call.input(), slope, {call.layout("data_format")});
}

// One mode scales in training, as ours does, and the other in inference.
Value convert_dropout(Call& call) {
  call.ignore("seed");
  call.ignore("fix_seed");
  const double rate = call.known_number(2);
  const Var y = dropout(call.input(), {.rate = rate, .training = !call.flag("is_test")});
  return call.text("mode") == "upscale_in_train" ? y : y * (1 - rate);
}

Value convert_einsum(Call& call) { return einsum(call.text("equation"), call.list()); }

}  // namespace

Converters layer_converters() {
  return {
      {"affine_channel", convert_affine_channel},
      {"batch_norm", convert_batch_norm},
      {"bmm", [](Call& c) -> Value { return matmul(c.input(0), c.input(1)); }},
      {"dropout", convert_dropout},
      {"einsum", convert_einsum},
      {"embedding", convert_embedding},
      {"group_norm", convert_group_norm},
      {"instance_norm", convert_instance_norm},
      {"layer_norm", convert_layer_norm},
      {"linear_v2", convert_linear},
      {"matmul", convert_matmul},
      {"maxout",
       [](Call& c) -> Value {
         return maxout(c.input(), {c.integer("groups"), c.integer("axis")});
       }},
      {"prelu", convert_prelu},
      {"sync_batch_norm", convert_batch_norm},
  };
}

}  // namespace pullback::paddle
