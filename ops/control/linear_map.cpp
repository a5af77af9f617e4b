#include <algorithm>
#include <limits>
#include <numbers>

#include "ops/control/shared/control.hpp"
#include "ops/control/shared/tangents.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback {

Vars ops::linear_map(const Vars& xs, const std::function<Vars(const Vars&)>& apply) {
  Graph& graph = xs.front().graph();
  Tracer tracer(graph);
  const Vars arguments = arguments_like(tracer, xs);
  Vars results = apply(arguments);
  Vars present = results;
  std::erase(present, Var());
  if (present.empty()) return results;
  const Closure closure = tracer.close({{arguments, present}});
  present = graph.apply("linear_map", joined({xs, closure.captures}),
                        {{"body", closure.bodies[0]}, {"arguments", xs.size()}});
  auto next = present.begin();
  for (Var& result : results) result = result.exists() ? *next++ : result;
  return results;
}

namespace ops::linear_map_op {
namespace {

// The inputs are the arguments, in which the body is linear, then shared values.
std::size_t argument_count(const Node& op) {
  return inputs_counted_by(op, "arguments", op.inputs().size());
}

Types infer(const Inference& op) {
  argument_count(op);
  return fit_body(op, "body", types_of(op.inputs()));
}

Results call(const Node& op, std::span<const Var> inputs) {
  return inline_body(op.graph(), *op.subgraph("body"), inputs);
}

// The results when one argument has these elements and the others are zero.
Results call_along(const Node& op, std::size_t argument, Var elements) {
  Vars inputs = joined({op.inputs()});
  for (std::size_t i = 0; i < argument_count(op); ++i)
    inputs[i] = i == argument ? reshape(elements, inputs[i].shape()) : zeros_like(inputs[i]);
  return call(op, inputs);
}

// 1, unless the body's results for a mix of unit vectors are not that mix of its results for each.
Var checked_one(const Results& direct, std::span<const Var> mixed, std::span<const Var> sizes) {
  constexpr double tolerance = 0.01;  // The body may be a solver with a loose one of its own.
  Var one = full(direct[0].graph(), direct[0].dtype(), {}, 1);
  for (std::size_t i = 0; i < direct.size(); ++i) {
    const Var differs = any(abs(direct[i] - mixed[i]) >
                            tolerance * (sizes[i] + tolerance * tolerance * max(sizes[i])));
    one = where(differs, std::numeric_limits<double>::quiet_NaN(), one);
  }
  return apply_op("check_finite", {one},
                  {{"reason",
                    "a custom derivative is not linear in its cotangent or tangent, so the other "
                    "mode and higher derivatives cannot go through it. Use grad or jacobian for a "
                    "custom gradient and jvp for a custom tangent, or make it linear."}});
}

// The transpose, from the body's results for each unit vector. That holds however it finds them.
Var transposed(const Backward& op, std::size_t argument) {
  Graph& graph = op.graph();
  const Var x = op.input(argument);
  const Dim count = element_count(x.shape());
  const Var positions = range(graph, count, {.dtype = float64});
  const Var mix =
      cast((2 * mod(positions, 2) - 1) * (1.5 + mod(positions * std::numbers::phi, 1)), x.dtype());
  const std::size_t results = op.outputs().size();
  const auto step = [&](const Vars& totals, const Vars& slices) {
    const Results column =
        call_along(op, argument, one_hot(slices[0], count, {.dtype = x.dtype()}));
    ScanResult next{totals, {full(graph, x.dtype(), {}, 0)}};
    for (std::size_t i = 0; i < results; ++i) {
      const Var term = column[i] * cast(slices[1], column[i].dtype());
      next.carry[i] = totals[i] + term;
      next.carry[results + i] = totals[results + i] + abs(term);
      if (op.grad(i).exists())
        next.outputs[0] = next.outputs[0] + cast(sum(column[i] * op.grad(i)), x.dtype());
    }
    return next;
  };
  const Vars zeros = or_zeros(Vars(results), op.outputs());
  const ScanResult found =
      replaying_scan(graph, joined({zeros, zeros}), {range(graph, count), mix}, step, {});
  const std::span<const Var> totals = found.carry;
  const Var one =
      checked_one(call_along(op, argument, mix), totals.first(results), totals.last(results));
  return reshape(found.outputs[0] * cast(one, x.dtype()), x.shape());
}

Gradients vjp(const Backward& op) {
  const std::size_t count = argument_count(op);
  Gradients gradients(op.inputs().size());
  for (const std::size_t i : needed_inputs(op, 0, count)) gradients[i] = transposed(op, i);
  const std::vector<std::size_t> shared = needed_inputs(op, count, op.inputs().size());
  if (shared.empty()) return gradients;
  const auto pull_back = [&](const Vars& arguments) {
    const Vars inputs = joined({arguments, independent(op.inputs().subspan(count))});
    return op.differentiate(call(op, inputs), pick(inputs, shared), cotangents_of(op));
  };
  const Vars found =
      count == 0 ? pull_back({}) : linear_map(joined({op.inputs().first(count)}), pull_back);
  for (std::size_t i = 0; i < shared.size(); ++i) gradients[shared[i]] = found[i];
  return gradients;
}

// The map of the arguments' tangents, plus the change of the map itself.
Tangents jvp(const Forward& op) {
  const std::size_t count = argument_count(op);
  const std::span<const Var> shared = op.inputs().subspan(count);
  Vars along = tangents_of(op);
  const Vars of_arguments(along.begin(), along.begin() + static_cast<std::ptrdiff_t>(count));
  std::fill_n(along.begin(), count, Var());
  const auto change = [&](const Vars& arguments) {
    return push_through_body(op.graph(), *op.subgraph("body"), joined({arguments, shared}), along)
        .tangents;
  };
  Tangents tangents(op.outputs().size());
  if (std::ranges::any_of(along, &Var::exists))
    tangents = count == 0 ? change({}) : linear_map(joined({op.inputs().first(count)}), change);
  if (std::ranges::none_of(of_arguments, &Var::exists)) return tangents;
  const Results mapped = reapply(op, joined({or_zeros(of_arguments, op.inputs()), shared}));
  for (std::size_t i = 0; i < tangents.size(); ++i)
    tangents[i] = tangents[i].exists() ? tangents[i] + mapped[i] : mapped[i];
  return tangents;
}

Samples samples(Sampler& make) {
  const auto scaling = [](const Ints& shape, std::int64_t arguments) -> Attrs {
    const auto body = [](const Vars& x) { return Vars{x[0] * sin(x[1]), sum(x[0])}; };
    return {{"body", sample_body({shape, shape}, body)}, {"arguments", arguments}};
  };
  return {
      {{make.floats({3}), make.floats({3})}, scaling({3}, 1)},
      {{make.floats({0}), make.floats({0})}, scaling({0}, 1)},
      {{make.floats({3}), make.floats({3})}, scaling({3}, 3), "2 inputs are left"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "linear_map",
      .summary =
          "The results of a body that is linear in its first inputs, though not by construction, "
          "as "
          "a custom gradient that iterates is.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = {{"body", AttrType::graph}, {"arguments", AttrType::integer}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .jvp = jvp,
      .expand = [](const Node& op) { return call(op, op.inputs()); },
      .samples = samples,
  };
}

}  // namespace ops::linear_map_op
}  // namespace pullback
