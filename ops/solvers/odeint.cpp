#include <algorithm>

#include "ops/control/shared/control.hpp"
#include "ops/control/shared/tangents.hpp"
#include "ops/kit/op.hpp"
#include "ops/solvers/shared/equation.hpp"
#include "ops/solvers/shared/ode.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops::odeint_op {
namespace {

Types infer(const Inference& op) { return infer_ode(op, {op, op.inputs()}); }

Results expand(const Node& op) {
  const OdeInputs inputs(op, op.inputs());
  return ode_method(op, inputs).solve(joined({inputs.state}), inputs.times);
}

// The slopes at each of the times, which are the solution's derivatives by them.
Vars slopes_along(const Node& op, std::span<const Var> solution) {
  const OdeInputs inputs(op, op.inputs());
  const auto at_time = [&](const Vars& /*carry*/, const Vars& slices) {
    return ScanResult{{},
                      ode_slope(op, std::span(slices).first(solution.size()),
                                cast(slices.back(), solution[0].dtype()), inputs.shared)};
  };
  return replaying_scan(op.graph(), {}, joined({solution, {&inputs.times, 1}}), at_time, {})
      .outputs;
}

// The first row, or zeros if there is none.
Var first_row(Var rows) { return sum(slice(rows, 0, 0, 1), 0); }

// The tangents obey the linearised equation, and are solved for beside the state with their errors
// under the same control. A later start is a first state that is further back along its slope.
Tangents jvp(const Forward& op) {
  const OdeInputs inputs(op, op.inputs());
  const std::size_t count = inputs.state.size();
  const DType dtype = inputs.state[0].dtype();
  Vars given = tangents_of(op);
  Vars relative = given;
  for (std::size_t i = 1 + count; i < given.size(); ++i) {
    if (given[i].exists()) relative[i] = given[i] / own_unit(op.input(i));
  }
  const Var unit = unit_of_directions(relative, dtype);
  for (Var& each : given) each = each.exists() ? cast(each / unit, each.dtype()) : each;
  const Var delays = given[0].exists() ? cast(given[0], dtype) : Var();
  const std::span<const Var> of_shared = std::span(given).subspan(1 + count);

  Vars first = or_zeros(joined({std::span(given).subspan(1, count)}), inputs.state);
  if (delays.exists()) {
    const Vars slope =
        ode_slope(op, inputs.state, cast(first_row(inputs.times), dtype), inputs.shared);
    for (std::size_t i = 0; i < count; ++i) first[i] = first[i] - slope[i] * first_row(delays);
  }
  const auto linearised = [&](const Vars& arguments) {
    const std::span<const Var> all = arguments;
    const auto [slopes, tangents] =
        push_through_body(op.graph(), *op.subgraph("function"),
                          joined({all.first(count), all.last(1), inputs.shared}),
                          joined({all.subspan(count, count), Vars(1), of_shared}));
    return BodyResults{{"function", joined({slopes, or_zeros(tangents, slopes)})}};
  };
  const Vars operands = joined({{&inputs.times, 1}, inputs.state, first});
  Types unknowns = types_of(std::span(operands).subspan(1));
  unknowns.push_back({dtype, {}});
  const Results both = apply_solver("odeint", operands, unknowns, linearised, solver_options(op));

  Tangents tangents = joined({std::span(both).subspan(count)});
  if (delays.exists()) {
    const Vars slopes = slopes_along(op, std::span(both).first(count));
    for (std::size_t i = 0; i < count; ++i) {
      Shape column(slopes[i].rank(), 1);
      column[0] = delays.dim(0);
      tangents[i] = tangents[i] + slopes[i] * reshape(delays, column);
    }
  }
  for (Var& tangent : tangents) tangent = tangent * unit;
  return tangents;
}

Var gradient_of_times(const Backward& op, const Vars& cotangents, std::span<const Var> of_first) {
  const Vars slopes = slopes_along(op, op.outputs());
  const Var is_first = equal(range(op.graph(), op.input().dim(0)), 0);
  Var total;
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    const Shape rows = {slopes[i].dim(0), element_count(of_first[i].shape())};
    const Var term = sum(reshape(slopes[i] * cotangents[i], rows), 1) -
                     where(is_first, sum(first_row(slopes[i]) * of_first[i]), 0);
    total = total.exists() ? total + term : term;
  }
  return cast(total, op.input().dtype());
}

Gradients vjp(const Backward& op) {
  const std::size_t count = op.outputs().size();
  const std::vector<std::size_t> shared = needed_inputs(op, 1 + count, op.inputs().size());
  const Vars cotangents = or_zeros(cotangents_of(op), op.outputs());
  Attrs attrs = op.attrs();
  attrs.emplace_back("wanted", Ints(shared.begin(), shared.end()));
  const Results found =
      op.graph().apply("odeint_backward", joined({op.inputs(), cotangents}), attrs);
  Gradients gradients(op.inputs().size());
  std::copy_n(found.begin(), count, gradients.begin() + 1);
  for (std::size_t i = 0; i < shared.size(); ++i) gradients[shared[i]] = found[count + i];
  if (op.needs(0)) gradients[0] = gradient_of_times(op, cotangents, found);
  return gradients;
}

Results in_mode(const Node& op, Mode mode) {
  const OdeInputs inputs(op, op.inputs());
  return solver_in_mode(op, mode, 1 + inputs.state.size(), inputs.unknowns());
}

Samples samples(Sampler& make) {
  const auto call = [&](const Tensor& times, const Ints& shape, Attrs attrs, std::string error) {
    attrs.emplace_back("function", sample_ode(shape));
    return Sample{
        {times, make.floats(shape, -1, 1), make.floats({}, 0.5, 1)}, attrs, std::move(error)};
  };
  const Tensor times = Tensor::from<double>({3}, {0.25, 0.5, 0.125});
  return {
      call(times, {2}, {{"rtol", 1e-12}, {"atol", 1e-12}}, ""),
      call(make.floats({0}), {}, {}, ""),
      call(times, {}, {{"max_steps", 2}}, "after 2 steps"),
      call(times, {}, {{"atol", -1}}, "atol"),
      call(make.floats({}), {}, {}, "must be a vector"),
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "odeint",
      .summary =
          "The solution of y' = function(y, t) at each of the times. The inputs are the times, the "
          "first state and shared values.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = ode_schema(),
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .jvp = jvp,
      .expand = expand,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace pullback::ops::odeint_op
