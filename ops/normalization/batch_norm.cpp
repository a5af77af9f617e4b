#include "core/dispatch.hpp"
#include "graph/frozen.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

namespace {

Attrs batch_norm_attrs(const BatchNormOptions& options) {
  return {{"layout", options.layout},
          {"epsilon", options.epsilon},
          {"momentum", options.momentum},
          {"unbiased", options.unbiased}};
}

}  // namespace

Var batch_norm(Var x, Var scale, Var bias, Var mean, Var variance,
               const BatchNormOptions& options) {
  return apply_op("batch_norm", {x, scale, bias, mean, variance}, batch_norm_attrs(options));
}

BatchNormResult batch_norm_training(Var x, Var scale, Var bias, Var mean, Var variance,
                                    const BatchNormOptions& options) {
  const Results results =
      x.graph().apply("batch_norm", {x, scale, bias, mean, variance}, batch_norm_attrs(options), 3);
  return {results[0], results[1], results[2]};
}

namespace ops::batch_norm_op {
namespace {

enum Input : std::uint8_t { x, scale, bias, running_mean, running_variance };

bool is_training(const Node& op) { return op.outputs().size() == 3; }

Types infer(const Inference& op) {
  require_channel_vectors(op, scale);
  non_negative_attr(op, "epsilon");
  probability_attr(op, "momentum");
  if (op.requested_outputs() <= 1) return {like(op.input(x))};
  if (op.requested_outputs() != 3) {
    fail(
        "{} outputs are named. Name y alone for inference, or y and the new mean and variance for "
        "training.",
        op.requested_outputs());
  }
  return {like(op.input(x)), like(op.input(running_mean)), like(op.input(running_variance))};
}

// The statistics that x is normalised by in training. A half type could not hold them.
Results batch_moments(const Node& op) {
  const Var wide = at_least_float32(op.input(x));
  return op.graph().apply("channel_moments", {wide},
                          {{"layout", op.attr("layout")}, {"epsilon", op.attr("epsilon")}});
}

Results running_statistics(const Node& op, const Results& batch) {
  const Dim count = channel_size(op);
  const auto number = [&](const Dim& dim) { return from_dim(op.graph(), dim, batch[0].dtype()); };
  const Var variance =
      op.flag("unbiased") ? batch[1] * (number(count) / number(max(count - 1, 1))) : batch[1];
  const double momentum = op.number("momentum");
  const auto blend = [&](Var old, Var recent) {
    // An empty batch has no statistics.
    return where(0 < number(count), old * momentum + recent * (1 - momentum), old);
  };
  return {blend(op.input(running_mean), batch[0]), blend(op.input(running_variance), variance)};
}

Results expand(const Node& op) {
  if (!is_training(op)) {
    const Var s = op.input(scale) / sqrt(op.input(running_variance) + op.number("epsilon"));
    return {affine_channel(op.input(x), s, op.input(bias) - s * op.input(running_mean),
                           {op.choice<Layout>("layout")})};
  }
  const Results batch = batch_moments(op);
  const Results running = running_statistics(op, batch);
  const Var y = apply_op("centered_affine_channel",
                         {op.input(x), batch[0], op.input(scale) / batch[2], op.input(bias)},
                         {{"layout", op.attr("layout")}});
  const DType dtype = op.input(x).dtype();
  return {cast(y, dtype), cast(running[0], dtype), cast(running[1], dtype)};
}

Gradients vjp(const Backward& op) {
  if (!is_training(op) || op.grad(1).exists() || op.grad(2).exists())
    return op.differentiate_expansion();
  const Results batch = batch_moments(op);
  return op.graph().apply("batch_norm_backward",
                          {op.grad(), op.input(x), op.input(scale), batch[0], batch[2]},
                          {{"layout", op.attr("layout")}, {"from_deviation", true}});
}

// Each example is a batch of its own.
Results vmap(const Batching& op) {
  const bool shares_vectors = !op.is_mapped(scale) && !op.is_mapped(bias) &&
                              !op.is_mapped(running_mean) && !op.is_mapped(running_variance);
  return shares_vectors && !is_training(op) ? Results() : map_channels(op);
}

// A statistic as it is stored, before promotion has cast it or vmap has repeated it.
Var stored(const Node& op, Input statistic) {
  Var variable = op.input(statistic);
  while (is_one_of(variable.producer(), {op::cast, op::broadcast_to, op::reshape, op::move_axes}))
    variable = variable.producer().input();
  return variable;
}

// With fixed statistics it is an affine_channel, which may fold further. Half types wait until they
// are widened, and state keeps the op, which a change of mode may still need.
Results simplify(const Rewrite& op) {
  const bool fixed = kind_when_thawed(stored(op, running_mean)) != VarKind::state;
  return !is_training(op) && fixed && !is_half(op.input(x).dtype()) ? expand(op) : Results();
}

Results in_mode(const Node& op, Mode mode) {
  Graph& graph = op.graph();
  const Var mean = stored(op, running_mean);
  const Var variance = stored(op, running_variance);
  if (kind_when_thawed(mean) != VarKind::state || kind_when_thawed(variance) != VarKind::state)
    return {};
  if (mode == Mode::inference || is_frozen(mean) || is_frozen(variance)) {
    if (!is_training(op)) return {};
    return {apply_op("batch_norm", op.inputs(), op.attrs()), op.input(running_mean),
            op.input(running_variance)};
  }
  if (Access::data(graph).building.open_traces > 0 ||
      differ(mean.shape(), op.input(running_mean).shape())) {
    if (is_training(op)) return {};
    fail(
        "a batch norm inside vmap or inside a body cannot update \"{}\" and \"{}\". Freeze them, "
        "or use "
        "its "
        "training form and carry the new statistics out of the body.",
        mean.name(), variance.name());
  }
  Results results(op.outputs().begin(), op.outputs().end());
  if (!is_training(op)) {
    // A layer that is applied twice updates its statistics twice.
    const auto latest = [&](Var state) {
      return graph.update(state).exists() ? graph.update(state) : state;
    };
    results =
        graph.apply("batch_norm",
                    {op.input(x), op.input(scale), op.input(bias), latest(mean), latest(variance)},
                    op.attrs(), 3);
  }
  graph.set_update(mean, cast(results[1], mean.dtype()));
  graph.set_update(variance, cast(results[2], variance.dtype()));
  return is_training(op) ? Results() : Results{results[0]};
}

Samples samples(Sampler& make) {
  Samples all = channel_samples(make, 1, 4);
  for (Sample& sample : channel_samples(make, 1, 4)) {
    sample.outputs = 3;
    sample.attrs.emplace_back("unbiased", all.size() % 2 == 0);
    all.push_back(std::move(sample));
  }
  all.push_back({all[0].inputs, {}, "Name y alone for inference", 2});
  all.push_back({all[0].inputs, {{"momentum", 2}}, "momentum must be from 0 to 1"});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "batch_norm",
      .summary =
          "Normalises each channel: by the given statistics with one output, by the batch's with "
          "three.",
      .inputs = {{"x"}, {"scale"}, {"bias"}, {"mean"}, {"variance"}},
      .domain = Domain::floating,
      .attrs = {layout_attr(),
                {"epsilon", AttrType::number, 1e-5},
                {"momentum", AttrType::number, 0.9},
                {"unbiased", AttrType::flag, false}},
      .axes = {.carried = Carried::first, .shared = {scale, bias, running_mean, running_variance}},
      .infer = infer,
      .vjp = vjp,
      .vmap = vmap,
      .expand = expand,
      .simplify = simplify,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::batch_norm_op
}  // namespace pullback
