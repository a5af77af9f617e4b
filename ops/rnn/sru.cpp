#include "ops/kit/op.hpp"
#include "ops/rnn/shared/recurrence.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

SruResult sru(Var x, Var weight, Var bias, Var cell, const SruOptions& options) {
  const Vars results =
      x.graph().apply("sru", {x, weight, bias, cell}, {{"batch_first", options.batch_first}});
  return {results[0], results[1]};
}

namespace ops::sru_op {
namespace {

// No gate sees the state, so all steps are one product and one linear recurrence. The first state
// goes in as a step of its own, before the others.
Results expand(const Node& op) {
  const Var x = op.input(0), bias = op.input(2);
  if (x.rank() != 3) fail("x is {}, but must have axes for time, batch and features.", x);
  const std::int64_t time = op.flag("batch_first") ? 1 : 0;
  const Dim& size = x.dim(2);
  const Shape state = {x.dim(1 - time), size};
  require_shape(op.input(1), "weight", {3 * size, size});
  if (bias.exists()) require_shape(bias, "bias", {2 * size});
  if (op.input(3).exists()) require_shape(op.input(3), "cell", state);

  const Vars z = recurrence::gate_blocks(
      linear(x, op.input(1), bias.exists() ? pad(bias, {size, 0}) : Var()), 3, size);
  const Var first =
      unsqueeze(op.input(3).exists() ? op.input(3) : full(op.graph(), x.dtype(), state, 0), time);
  const Var cells = linear_recurrence(pad(sigmoid(z[1]), {1, 0}, {.axes = time}),
                                      concat({first, sigmoid(-z[1]) * z[0]}, time), time);
  return {sigmoid(z[2]) * tanh(narrow(cells, time, 1, x.dim(time))) + sigmoid(-z[2]) * x,
          squeeze(narrow(cells, time, x.dim(time), 1), time)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 2, 2}), make.floats({6, 2}), make.floats({4}), make.floats({2, 2})}},
      {{make.floats({2, 3, 1}), make.floats({3, 1})}, {{"batch_first", true}}},
      {{make.floats({0, 1, 2}), make.floats({6, 2}), std::nullopt, make.floats({1, 2})}},
      {{make.floats({3, 2, 2}), make.floats({2, 6})}, {}, "must have shape [6, 2]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "sru",
      .summary = "A layer of simple recurrent units: the output of every step, and the last cell.",
      .inputs = {{"x"},
                 {"weight"},
                 {"bias", Role::value, Arity::optional},
                 {"cell", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs = {{"batch_first", AttrType::flag, false}},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::sru_op
}  // namespace pullback
