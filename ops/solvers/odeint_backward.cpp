#include <algorithm>

#include "ops/control/shared/control.hpp"
#include "ops/control/shared/tangents.hpp"
#include "ops/kit/differentiate.hpp"
#include "ops/kit/op.hpp"
#include "ops/solvers/shared/equation.hpp"
#include "ops/solvers/shared/ode.hpp"

namespace pullback::ops::odeint_backward_op {
namespace {

// The inputs are those of odeint, then the cotangents of its results. The results are the gradients
// of the first state, then of the shared values at the positions that are `wanted`.
struct Parts {
  explicit Parts(const Node& op) {
    const std::size_t count = op.subgraph("function")->outputs().size();
    if (count == 0 || 2 * count >= op.inputs().size())
      fail("it needs the times, the state and its cotangents.");
    of_odeint = op.inputs().first(op.inputs().size() - count);
    cotangents = op.inputs().last(count);
    for (std::size_t i = 1; i <= count; ++i) positions.push_back(i);
    for (const std::int64_t i : op.integers("wanted")) {
      if (i < 0 || static_cast<std::size_t>(i) <= positions.back() || i >= std::ssize(of_odeint) ||
          !is_floating(of_odeint[i].dtype()))
        fail("wanted must list floating-point shared values in order, but has {}.", i);
      positions.push_back(static_cast<std::size_t>(i));
    }
  }

  std::span<const Var> of_odeint, cotangents;
  // Of the input for which each result is the gradient.
  std::vector<std::size_t> positions;
};

Types infer(const Inference& op) {
  const Parts parts(op);
  const Types solution = infer_ode(op, {op, parts.of_odeint});
  for (std::size_t i = 0; i < solution.size(); ++i) {
    const Var given = parts.cotangents[i];
    if (given.dtype() != solution[i].dtype || differ(given.shape(), solution[i].shape))
      fail("the cotangent of {} is {}.", solution[i], given);
  }
  return types_of(pick(parts.of_odeint, parts.positions));
}

// The adjoint equation is a' = -J'a, and the gradient of each shared value is an integral beside
// it. This takes them back over one step of the state, in steps of their own, since they may change
// fast where the state does not. The state comes from its interpolant, because solving for it
// backwards would blow up what the equation damps. The carry is a step's length, then those values.
Vars back_over_step(const Node& op, const Vars& carry, const OdeStep& step) {
  const Parts parts(op);
  const OdeInputs inputs(op, parts.of_odeint);
  const std::size_t count = inputs.state.size();
  DormandPrince adjoint = ode_method(op, inputs);
  adjoint.subject = "the gradient of odeint";
  adjoint.slope = [&](const Vars& state, Var end, Var offset) {
    const Vars all = independent(joined({Vars{inputs.within_times(end + offset)},
                                         step.interpolate(step.size + offset), inputs.shared}));
    const Vars slopes =
        ode_slope(op, std::span(all).subspan(1, count), all[0], std::span(all).subspan(1 + count));
    Vars negated;
    for (std::size_t i = 0; i < count; ++i) negated.push_back(-state[i]);
    const Vars xs = pick(all, parts.positions);
    Vars rates = or_zeros(pull_back(slopes, xs, negated), xs);
    for (std::size_t i = 0; i < rates.size(); ++i)
      rates[i] = cast(i < count ? rates[i] : rates[i] * own_unit(xs[i]), end.dtype());
    return rates;
  };
  const Vars state(carry.begin() + 1, carry.end());
  const Var end = step.time + step.size;
  const DormandPrince::Progress reached = adjoint.advance(
      {state, adjoint.slope(state, end, zeros_like(end)), carry[0]}, end, -step.size);
  return joined({{&reached.step, 1}, reached.state});
}

// From the last time to the first: solves the interval after it again, goes back over those steps,
// and adds its cotangents. So only one interval's steps are stored at once.
Results expand(const Node& op) {
  const Parts parts(op);
  const OdeInputs inputs(op, parts.of_odeint);
  const std::size_t count = inputs.state.size();
  const DType dtype = inputs.state[0].dtype();
  const DormandPrince method = ode_method(op, inputs);
  const Var unit = unit_of_directions(parts.cotangents, dtype);
  const Var zero = full(op.graph(), dtype, {}, 0);
  const auto interval = [&](const Vars& carry, const Vars& slices) {
    const Var start = cast(slices.back(), dtype);
    const Vars state = joined({std::span(slices).first(count)});
    Vars next = method.retrace(
        {state, method.slope(state, start, zero), carry[0]}, start,
        cast(carry.back() - slices.back(), dtype), {carry.begin(), carry.end() - 1},
        [&](const Vars& all, const OdeStep& step) { return back_over_step(op, all, step); });
    for (std::size_t i = 0; i < count; ++i) next[1 + i] = next[1 + i] + slices[count + i] / unit;
    next.push_back(slices.back());
    return ScanResult{next};
  };
  Vars first = {zero};
  for (const Var y : op.outputs()) first.push_back(full(op.graph(), dtype, y.shape(), 0));
  first.push_back(sum(slice(reverse(inputs.times, 0), 0, 0, 1)));
  const Vars solution = method.solve(joined({inputs.state}), inputs.times);
  const Vars last =
      replaying_scan(op.graph(), first, joined({solution, parts.cotangents, {&inputs.times, 1}}),
                     interval, {.reverse = true})
          .carry;
  Results gradients;
  for (std::size_t i = 0; i < op.outputs().size(); ++i) {
    const Var found =
        i < count ? last[1 + i] : last[1 + i] / own_unit(op.input(parts.positions[i]));
    gradients.push_back(cast(found * unit, op.output(i).dtype()));
  }
  return gradients;
}

// Higher orders never differentiate the adjoint's steps. This op is the gradient of c'y(x), so its
// change along dx is the gradient of c'(J dx), and J dx is the solution of a larger equation.
Results solve_again(const Node& op, const Vars& inputs) {
  Attrs attrs = op.attrs();
  std::erase_if(attrs, [](const auto& attr) { return attr.first == "wanted"; });
  return op.graph().apply("odeint", inputs, attrs);
}

Tangents jvp(const Forward& op) {
  const Parts parts(op);
  const Vars xs = independent(parts.of_odeint);
  const Vars ys = solve_again(op, xs);
  const Vars tangents = tangents_of(op);
  const Vars changes = push_forward(ys, xs, std::span(tangents).first(xs.size()));
  return pull_back(joined({changes, ys}), pick(xs, parts.positions),
                   joined({parts.cotangents, std::span(tangents).subspan(xs.size())}));
}

// The Hessian of c'y(x) is symmetric.
Gradients vjp(const Backward& op) {
  const Parts parts(op);
  Vars xs = independent(parts.of_odeint);
  const Vars changes =
      push_forward(solve_again(op, xs), pick(xs, parts.positions), cotangents_of(op));
  for (std::size_t i = 0; i < xs.size(); ++i) xs[i] = op.needs(i) ? xs[i] : Var();
  return joined({pull_back(changes, xs, parts.cotangents), changes});
}

Samples samples(Sampler& make) {
  const auto call = [&](const Ints& cotangent, std::int64_t wanted, std::string error) {
    return Sample{
        {Tensor::from<double>({2}, {0.25, 0.375}), make.floats({}, -1, 1), make.floats({}, 0.5, 1),
         make.floats(cotangent)},
        {{"function", sample_ode({})}, {"wanted", wanted}, {"rtol", 1e-12}, {"atol", 1e-12}},
        std::move(error)};
  };
  return {call({2}, 2, ""), call({3}, 2, "the cotangent of"), call({2}, 1, "but has 1")};
}

}  // namespace

OpDef define() {
  std::vector<AttrSpec> attrs = ode_schema();
  attrs.push_back({"wanted", AttrType::integers, Ints()});
  return {
      .name = "odeint_backward",
      .summary =
          "The gradients of odeint for its first state and for the shared values at the positions "
          "`wanted`. The inputs are those of odeint and the cotangents of its results.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = attrs,
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .jvp = jvp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace pullback::ops::odeint_backward_op
