// Loop.
#include <limits>

#include "io/onnx/import/control/loop_body.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "io/onnx/import/trial.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx {
namespace {

Var goes_on(const Vars& state, Var limit) {
  return limit.exists() ? state[1] & (state[0] < limit) : state[1];
}

struct Measures {
  Var trips;
  Shape capacities;
};

// Runs the loop to count its trips and to see the largest extents. Where one outgrows its capacity,
// it starts again with more than twice the room.
Measures measure(const LoopBody& body, Var limit, Var first_trip) {
  constexpr std::int64_t least_room = 16;
  Graph& graph = first_trip.graph();
  const auto attempt = [&](const Vars& before) {
    const Var room = before[2] * 2 + least_room;
    const auto fits = [&](const Vars& state) { return all(state.back() <= room); };
    const auto step = [&](const Vars& state) {
      Vars next = body.step(state).carry;
      next.push_back(maximum(state.back(), stack(body.extents_in(next))));
      return next;
    };
    const Vars last = while_loop(
        ops::joined({body.first_state(to_extents(room)), std::span(before).last(1)}),
        [&](const Vars& state) { return goes_on(state, limit) & fits(state); }, step);
    return Vars{!fits(last), last[0], last.back()};
  };
  const Vars found = while_loop(
      {graph.constant(Tensor::scalar(true)), first_trip, from_dims(graph, body.first_extents())},
      [](const Vars& now) { return now[0]; }, attempt);
  return {found[1], to_extents(found[2])};
}

// A loop whose trips can be counted beforehand is a scan, and any other a while loop. To stack its
// outputs or to make room for its state, such a loop runs first to count, and then as a scan.
Values add_loop(Call& call, Var limit, const Values& start, bool trusts_shapes) {
  const LoopBody body(call, start, trusts_shapes);
  const auto scanned = [&](const Dim& trips, const Shape& capacities) {
    return scan(body.first_state(capacities), {},
                [&](const Vars& now, const Vars&) { return body.step(now); }, {trips});
  };
  if (limit.exists() && !(call.optional_input(1).exists() && body.may_stop())) {
    const Dim trips = to_extent(where(std::get<Var>(start[1]), limit, 0));
    if (const std::optional<Shape> extents = body.extents_after(trips))
      return body.results(scanned(trips, *extents), true);
  }
  Measures measures;
  if (body.first_extents().empty()) {
    // Exporters write the largest integer for a loop without a bound.
    const bool is_bounded = limit.exists() && known_number(limit).value_or(0) <
                                                  std::numeric_limits<std::int32_t>::max();
    const Vars last = while_loop(
        body.first_state({}), [&](const Vars& now) { return goes_on(now, limit); },
        [&](const Vars& now) { return body.step(now).carry; },
        {is_bounded ? std::optional(to_extent(limit)) : std::nullopt});
    if (!body.has_outputs()) return body.results({last, {}}, true);
    measures.trips = last[0];
  } else {
    measures = measure(body, limit, std::get<Var>(start[0]));
  }
  if (body.is_random()) {
    fail(
        "a loop that draws random numbers must know its trips and the sizes of its results before "
        "it starts, unless they stay as they are and it has no scan outputs.");
  }
  return body.results(scanned(to_extent(measures.trips), measures.capacities), false);
}

Values convert_loop(Call& call) {
  Graph& graph = call.graph();
  const Var given_limit = call.optional_input(0);
  const Var condition = call.optional_input(1);
  if (!given_limit.exists() && !condition.exists())
    fail("it has neither a trip count nor a condition, so it would never end.");
  const Var limit = given_limit.exists() ? maximum(as_scalar(given_limit), 0) : Var();
  Values start = {from_dim(graph, 0),
                  condition.exists() ? as_scalar(condition) : graph.constant(Tensor::scalar(true))};
  for (std::size_t i = 2; i < call.input_count(); ++i) start.push_back(call.value(i));

  // An extent that the body computes may well be the same in each trip, as its scan outputs need.
  Values results;
  if (Trial::passes(call.import(), [&] {
        results = add_loop(call, limit, start, false);
        return true;
      }))
    return results;
  call.import().count_retrial();
  return add_loop(call, limit, start, true);
}

}  // namespace

Converters loop_converters() { return {{.name = "Loop", .convert_values = convert_loop}}; }

}  // namespace pullback::onnx
