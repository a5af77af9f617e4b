#include "io/onnx/import/control/branches.hpp"

#include <algorithm>

#include "graph/body.hpp"
#include "io/onnx/import/control/bodies.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx {
namespace {

// A result and one of its axes.
using Places = std::vector<std::pair<std::size_t, std::int64_t>>;

Places unequal_extents(const Graph& first, const Graph& second) {
  Places places;
  for (std::size_t i = 0; i < first.outputs().size(); ++i) {
    const Var a = first.outputs()[i], b = second.outputs()[i];
    if (a.rank() != b.rank()) throw RanksDiffer();
    for (std::int64_t axis = 0; axis < a.rank(); ++axis) {
      if (a.dim(axis) != b.dim(axis) || is_computed(first, a.dim(axis)) ||
          is_computed(second, b.dim(axis)))
        places.emplace_back(i, axis);
    }
  }
  return places;
}

// A first cond finds the extents, and a second gives results that have them. Only the branch that
// is not taken has to be resized for that.
Vars join(Var predicate, const Closure& closure) {
  Graph& graph = predicate.graph();
  const Places places = unequal_extents(*closure.bodies[0], *closure.bodies[1]);
  const auto either = [&](const auto& finish) {
    const auto side = [&](std::size_t i) {
      return [&, i] { return finish(inline_body(graph, *closure.bodies[i], closure.captures)); };
    };
    return cond(predicate, side(0), side(1));
  };
  if (places.empty()) {
    return graph.apply("cond", ops::joined({{&predicate, 1}, closure.captures}),
                       {{"then_branch", closure.bodies[0]}, {"else_branch", closure.bodies[1]}});
  }
  const Shape extents = to_extents(either([&](const Vars& results) {
    Shape own;
    for (const auto& [i, axis] : places) own.push_back(results[i].dim(axis));
    return Vars{from_dims(graph, own)};
  })[0]);
  return either([&](Vars results) {
    for (std::size_t k = 0; k < places.size(); ++k) {
      const auto [i, axis] = places[k];
      results[i] = resized(results[i], axis, extents[k]);
    }
    return results;
  });
}

// Stand-ins for a body's results that fail the run. They are multiples of all that it reads, so
// that their derivatives fail too.
Vars refusal(Var predicate, const Closure& closure, const std::string& reason) {
  const Var never_finite = cast(as_scalar(predicate), float32) / 0.0;
  Var failing = apply_op("check_finite", {never_finite}, {{"reason", reason}});
  for (const Var read : closure.captures) {
    if (is_floating(read.dtype())) failing = failing * cast(sum(read), float32);
  }
  const Graph& body = *closure.bodies[0];
  Vars results;
  for (const Var result : body.outputs()) {
    Shape shape = result.shape();
    std::ranges::replace_if(shape, [&](const Dim& dim) { return is_computed(body, dim); }, 1);
    results.push_back(expand(cast(failing, result.dtype()), shape));
  }
  return results;
}

}  // namespace

Values branch(Var predicate, const std::function<std::array<Values, 2>()>& build) {
  Graph& graph = predicate.graph();
  Tracer tracer(graph);
  const auto [first, second] = build();
  if (first.size() != second.size())
    fail("the branches give {} and {} results.", first.size(), second.size());
  Forms forms = forms_of(first);
  widen(forms, forms_of(second));
  const Closure closure =
      tracer.close({{{}, pack(graph, first, forms)}, {{}, pack(graph, second, forms)}});
  return unpack(closure.bodies[0]->outputs().empty() ? Vars() : join(predicate, closure), forms);
}

Values only_branch(Call& call, bool holds) {
  Graph& graph = call.graph();
  const Var predicate = call.input();
  Tracer tracer(graph);
  const Values values = add_body(call, branch_name(holds));
  const Forms forms = forms_of(values);
  const Closure taken = tracer.close({{{}, pack(graph, values, forms)}});
  const std::string reason = fmt::format(
      "the If {} takes its {}, whose results have other ranks than the rest of the model was "
      "imported for. A value has one rank in all runs, so export the model with a fixed size for "
      "the axis that it squeezes.",
      call.label(), branch_name(!holds));
  return branch(predicate, [&] {
    const Values results = unpack(inline_body(graph, *taken.bodies[0], taken.captures), forms);
    const Values others = unpack(refusal(predicate, taken, reason), forms);
    return holds ? std::array{results, others} : std::array{others, results};
  });
}

}  // namespace pullback::onnx
