// Normalisations.
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::onnx {
namespace {

double epsilon_of(Call& call) { return call.number("epsilon", 1e-5); }

// The half types are computed in float32 anyway, so only a wider stash_type asks for a cast.
Var in_stash_type(Call& call, Var x) {
  return call.dtype("stash_type", float32) == float64 ? cast(x, float64) : x;
}

Results convert_batch_normalization(Call& call) {
  const Var x = call.input();
  std::vector<Var> inputs = {x, call.input(1), call.input(2), call.state(3), call.state(4)};
  const bool is_spatial = call.opset() >= 9 || call.flag("spatial", true);
  // A vector is a batch of one channel. Without `spatial`, each element of an example is a channel.
  if (x.rank() == 1 || !is_spatial) {
    for (Var& input : inputs) input = input == x ? flatten(x, 1) : reshape(input, {-1});
  }
  const BatchNormOptions options{.epsilon = epsilon_of(call),
                                 .momentum = call.number("momentum", 0.9),
                                 .unbiased = call.has_note(unbiased_key) && !call.wants(2)};
  const bool training =
      call.opset() < 14 ? call.names(1) || call.names(2) : call.flag("training_mode");
  const auto like_input = [&](Var result, std::size_t index) {
    const Var given = call.input(index);
    return cast(result.shape() == given.shape() ? result : reshape(result, given.shape()),
                given.dtype());
  };
  if (!training)
    return {
        like_input(batch_norm(inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], options), 0)};
  const BatchNormResult result =
      batch_norm_training(inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], options);
  Results results = {like_input(result.y, 0), like_input(result.mean, 3),
                     like_input(result.variance, 4)};
  // The saved statistics, which exporters name and nothing reads.
  if (call.opset() < 14) results.resize(5);
  return results;
}

Results convert_layer_normalization(Call& call) {
  const Var x = call.input();
  const LayerNormOptions options{normalize_axis(call.integer("axis", -1), x), epsilon_of(call)};
  const Var y =
      cast(layer_norm(in_stash_type(call, x), call.input(1), call.optional_input(2), options),
           x.dtype());
  if (!call.wants(1) && !call.wants(2)) return {y, Var(), Var()};
  Ints axes = all_axes(x.rank());
  axes.erase(axes.begin(), axes.begin() + options.axis);
  const MomentsResult statistics = moments(widened(in_stash_type(call, x)), {axes, true});
  const DType stash = call.dtype("stash_type", float32);
  return {y, cast(statistics.mean, stash),
          cast(rsqrt(statistics.variance + options.epsilon), stash)};
}

Results convert_rms_normalization(Call& call) {
  const Var scale = call.input(1);
  return {cast(rms_norm(in_stash_type(call, call.input()), scale, {},
                        {call.integer("axis", -1), epsilon_of(call)}),
               scale.dtype())};
}

Results convert_group_normalization(Call& call) {
  const Var x = call.input();
  const std::int64_t groups = call.integer("num_groups");
  // Before opset 21, scale and bias have one value per group.
  const auto per_channel = [&](Var values) {
    return call.opset() < 21 && groups > 0 ? repeat(values, x.dim(1) / groups, 0) : values;
  };
  return {
      cast(group_norm(in_stash_type(call, x), per_channel(call.input(1)),
                      per_channel(call.input(2)), {.groups = groups, .epsilon = epsilon_of(call)}),
           x.dtype())};
}

Results convert_instance_normalization(Call& call) {
  return {
      instance_norm(call.input(0), call.input(1), call.input(2), {.epsilon = epsilon_of(call)})};
}

Results convert_lp_normalization(Call& call) {
  const Var x = widened(call.input());
  const Var length =
      norm(x, {static_cast<double>(call.integer("p", 2)), call.integer("axis", -1), true});
  return {cast(x / where(equal(length, 0), 1, length), call.input().dtype())};
}

Results convert_mean_variance_normalization(Call& call) {
  const Var x = widened(call.input());
  Ints axes = call.integers("axes", {0, 2, 3});
  if (axes.empty()) axes = all_axes(x.rank());
  const double epsilon = call.number("epsilon", 1e-9);
  return {cast((x - mean(x, {axes, true})) / (stddev(x, {axes, true}) + epsilon),
               call.input().dtype())};
}

Results convert_lrn(Call& call) {
  return {local_response_norm(call.input(), {call.integer("size"), call.number("alpha", 1e-4),
                                             call.number("beta", 0.75), call.number("bias", 1)})};
}

}  // namespace

Converters normalization_converters() {
  return {
      {"BatchNormalization", convert_batch_normalization},
      {"GroupNormalization", convert_group_normalization},
      {"InstanceNormalization", convert_instance_normalization},
      {"LRN", convert_lrn},
      {"LayerNormalization", convert_layer_normalization},
      {"LpNormalization", convert_lp_normalization},
      {"MeanVarianceNormalization", convert_mean_variance_normalization},
      {"RMSNormalization", convert_rms_normalization},
  };
}

}  // namespace pullback::onnx
