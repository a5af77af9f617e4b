#include "ops/kit/halves.hpp"
#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/loss.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var ctc_loss(Var logits, Var labels, const CtcLossOptions& options) {
  return apply_op("ctc_loss", {logits, labels, options.input_lengths, options.label_lengths},
                  {{"reduction", options.reduction},
                   {"blank", options.blank},
                   {"zero_infinity", options.zero_infinity}});
}

namespace ops::ctc_loss_op {
namespace {

constexpr double impossible = -infinity;

// The lengths at that input, or else `whole` for each sequence.
Var lengths_or(const Node& op, std::size_t input, const Dim& whole) {
  return op.input(input).exists() ? op.input(input)
                                  : broadcast_to(from_dim(op.graph(), whole), {op.input(1).dim(0)});
}

// At each state, the value of the one `distance` before it.
Var earlier(Var x, std::int64_t distance, double fill) {
  return narrow(pad(x, {distance, 0}, {.axes = 1, .value = fill}), 1, 0, x.dim(1));
}

// For each sequence and state, the logarithm of the probability of all paths that end there. A path
// stays in a state, steps to the next, or skips the blank between two labels that differ.
// `logsumexp` gives states that no path reaches a zero gradient.
Var path_logarithms(Var states, Var emissions, Var in_sequence) {
  const Var may_skip = not_equal(states, earlier(states, 2, -1));
  const Var at_first = equal(range(states.graph(), states.dim(1)), 0);
  const Var start =
      where(at_first, full(states.graph(), emissions.dtype(), states.shape(), 0), impossible);
  const auto step = [&](const Vars& carry, const Vars& frame) -> ScanResult {
    const Var paths = carry[0];
    const Var arrivals = stack({paths, earlier(paths, 1, impossible),
                                where(may_skip, earlier(paths, 2, impossible), impossible)});
    return {{where(frame[1], logsumexp(arrivals, {0}) + frame[0], paths)}, {}};
  };
  return scan({start}, {emissions, in_sequence}, step).carry[0];
}

Results expand(const Node& op) {
  Graph& graph = op.graph();
  const Var logits = at_least_float32(op.input());
  const Var labels = op.input(1);
  if (logits.rank() != 3 || labels.rank() != 2 || differ(logits.dim(1), labels.dim(0))) {
    fail("logits {} and labels {} must have shapes [frames, batch, classes] and [batch, length].",
         op.input(), labels);
  }
  const Var frame_counts = lengths_or(op, 2, logits.dim(0));
  const Var label_counts = lengths_or(op, 3, labels.dim(1));
  const Var states = apply_op(
      "ctc_states", {labels, frame_counts, label_counts},
      {{"frames", logits.dim(0)}, {"classes", logits.dim(2)}, {"blank", op.attr("blank")}});

  const Var in_sequence = unsqueeze(unsqueeze(range(graph, logits.dim(0)), 1) < frame_counts, 2);
  const Var emissions =
      reshape(take_along_axis(log_softmax(where(in_sequence, logits, 0)), unsqueeze(states, 0)),
              {logits.dim(0), states.dim(0), states.dim(1)});
  const Var paths = path_logarithms(states, emissions, in_sequence);

  // A whole path ends in the last label or in the blank after it.
  const Var to_go = unsqueeze(2 * label_counts, 1) - range(graph, states.dim(1));
  Var loss = -logsumexp(where(equal(to_go, 0) | equal(to_go, 1), paths, impossible), {1});
  if (op.flag("zero_infinity")) loss = where(is_inf(loss), 0, loss);
  if (op.choice<LossReduction>("reduction") == LossReduction::mean)
    loss = loss / cast(maximum(label_counts, 1), loss.dtype());
  return {cast(reduce_loss(op, loss), op.input().dtype())};
}

Samples samples(Sampler& make) {
  const Tensor logits = make.floats({4, 2, 3});
  const Tensor labels = Tensor::from<std::int32_t>({2, 2}, {1, 1, 2, 1});
  return {
      {{logits, labels}},
      {{logits, labels, Sampler::list({3, 2}), Sampler::list({2, 0})},
       {{"reduction", "none"}, {"blank", 2}}},
      {{logits, labels, Sampler::list({2, 3})}, {{"reduction", "sum"}, {"zero_infinity", true}}},
      {{make.floats({0, 1, 2}), make.integers({1, 0}, 1, 1)}},
      {{make.floats({2, 0, 2}), make.integers({0, 1}, 1, 1)}},
      {{logits, Sampler::list({1, 2})}, {}, "[batch, length]"},
      {{logits, labels}, {{"blank", 3}}, "out of range for 3 classes"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "ctc_loss",
      .summary =
          "Connectionist temporal classification: -log of the probability that frames spell the "
          "labels.",
      .inputs = {{"logits"},
                 {"labels", Role::index},
                 {"input_lengths", Role::index, Arity::optional},
                 {"label_lengths", Role::index, Arity::optional}},
      .domain = Domain::floating,
      .attrs = {loss_reduction_attr(),
                {"blank", AttrType::integer, 0},
                {"zero_infinity", AttrType::flag, false}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::ctc_loss_op
}  // namespace pullback
