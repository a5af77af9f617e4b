#include "ops/solvers/shared/ode.hpp"

#include <algorithm>

#include "ops/control/shared/control.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/solvers/shared/equation.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops {

OdeInputs::OdeInputs(const Node& op, std::span<const Var> inputs) {
  const std::size_t count = op.subgraph("function")->outputs().size();
  if (count == 0 || count >= inputs.size()) {
    fail("the function gives {} slopes. It must give one for each variable of the state.", count);
  }
  times = inputs[0];
  state = inputs.subspan(1, count);
  shared = inputs.subspan(1 + count);
}

Types OdeInputs::unknowns() const {
  Types types = types_of(state);
  types.push_back({state[0].dtype(), {}});
  return types;
}

Var OdeInputs::within_times(Var time) const {
  return minimum(maximum(time, cast(min(times), time.dtype())), cast(max(times), time.dtype()));
}

Var own_unit(Var x) { return stop_gradient(where(is_finite(x), maximum(abs(x), 1), 1)); }

std::vector<AttrSpec> ode_schema() {
  return {{"function", AttrType::graph},
          {"rtol", AttrType::number, 1e-8},
          {"atol", AttrType::number, 1e-10},
          {"max_steps", AttrType::integer, 100000}};
}

Types infer_ode(const Inference& op, const OdeInputs& inputs) {
  require_solvable(inputs.state[0], "y0");
  require_solvable(inputs.times, "times");
  if (inputs.times.rank() != 1) fail("the times must be a vector, not {}.", inputs.times);
  non_negative_attr(op, "rtol");
  non_negative_attr(op, "atol");
  count_attr(op, "max_steps");
  Types arguments = inputs.unknowns();
  for (const Var each : inputs.shared) arguments.push_back(like(each));
  const Types slopes = fit_body(op, "function", arguments);
  Types solution = types_of(inputs.state);
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    if (solution[i].dtype != solution[0].dtype)
      fail("the state must have one dtype, not {} and {}.", solution[0].dtype, solution[i].dtype);
    require_like_unknown("the function", slopes[i], inputs.state[i]);
    solution[i].shape.insert(solution[i].shape.begin(), inputs.times.dim(0));
  }
  return solution;
}

Vars ode_slope(const Node& op, std::span<const Var> state, Var time, std::span<const Var> shared) {
  return inline_body(op.graph(), *op.subgraph("function"), joined({state, {&time, 1}, shared}));
}

DormandPrince ode_method(const Node& op, const OdeInputs& inputs) {
  const auto slope = [op, inputs](const Vars& state, Var start, Var offset) {
    return ode_slope(op, state, inputs.within_times(start + offset), inputs.shared);
  };
  return {.slope = slope,
          .rtol = std::max(op.number("rtol"), 4 * resolution(inputs.state[0])),
          .atol = op.number("atol"),
          .max_steps = op.integer("max_steps"),
          .subject = "odeint"};
}

Var unit_of_directions(std::span<const Var> directions, DType dtype) {
  Var largest;
  for (const Var direction : directions) {
    if (!direction.exists()) continue;
    const Var size = cast(max(abs(direction)), dtype);
    largest = largest.exists() ? maximum(largest, size) : size;
  }
  return stop_gradient(where(largest > 0, largest, 1));
}

Subgraph sample_ode(const Ints& shape) {
  return sample_body({shape, {}, {}}, [](const Vars& x) {
    return Vars{cos(x[1]) - x[2] * x[0] * square(x[0]) - x[0]};
  });
}

}  // namespace pullback::ops
