#include "ops/solvers/shared/equation.hpp"

#include <limits>
#include <utility>

#include "graph/mode.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/control/shared/tangents.hpp"
#include "ops/kit/differentiate.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {

Results apply_solver(std::string_view op, const Vars& operands, const Types& unknowns,
                     const std::function<BodyResults(const Vars&)>& trace, Attrs attrs) {
  Graph& graph = operands.front().graph();
  Transaction transaction(graph);
  Tracer tracer(graph);
  Vars arguments;
  for (const Type& type : unknowns) arguments.push_back(tracer.argument(type.dtype, type.shape));
  const BodyResults bodies = trace(arguments);
  std::vector<Routine> routines;
  for (const auto& [name, results] : bodies) routines.push_back({arguments, results});
  const Closure closure = tracer.close(routines);
  for (std::size_t i = 0; i < bodies.size(); ++i)
    attrs.emplace_back(bodies[i].first, closure.bodies[i]);
  Results results = graph.apply(op, joined({operands, closure.captures}), attrs);
  transaction.commit();
  return results;
}

Attrs solver_options(const Node& op) {
  Attrs attrs;
  for (const AttrSpec& spec : op.op().attrs) {
    if (spec.type != AttrType::graph) attrs.emplace_back(spec.name, op.attr(spec.name));
  }
  return attrs;
}

Results solver_in_mode(const Node& op, Mode mode, std::size_t operands, const Types& unknowns) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    const auto trace = [&](const Vars& arguments) {
      BodyResults bodies;
      for (const AttrSpec& spec : op.op().attrs) {
        if (spec.type != AttrType::graph || !op.has(spec.name)) continue;
        bodies.emplace_back(spec.name,
                            call(spec.name, joined({arguments, op.inputs().subspan(operands)})));
      }
      return bodies;
    };
    return apply_solver(op.op().name, joined({op.inputs().first(operands)}), unknowns, trace,
                        solver_options(op));
  });
}

Var evaluate_body(const Node& op, std::string_view body, Var unknown) {
  return inline_body(op.graph(), *op.subgraph(body),
                     joined({{&unknown, 1}, op.inputs().subspan(1)}))[0];
}

Var change_by_shared(const Forward& op, std::string_view body) {
  Vars tangents = tangents_of(op);
  tangents[0] = Var();
  return push_through_body(op.graph(), *op.subgraph(body),
                           joined({op.outputs(), op.inputs().subspan(1)}), tangents)
      .tangents[0];
}

Gradients gradients_of_shared(const Backward& op, std::string_view body, Var cotangent) {
  Vars arguments = joined({op.outputs(), op.inputs().subspan(1)});
  Vars xs(arguments.size());
  for (const std::size_t i : needed_inputs(op, 1, xs.size()))
    xs[i] = arguments[i] = identity(arguments[i]);
  return pull_back(inline_body(op.graph(), *op.subgraph(body), arguments), xs, {&cotangent, 1});
}

void require_solvable(Var x, std::string_view name) {
  if (x.dtype() != float32 && x.dtype() != float64)
    fail("{} is {}, but must be float32 or float64. Cast it first.", name, x);
}

void require_like_unknown(std::string_view body, const Type& result, Var unknown) {
  if (result.dtype != unknown.dtype() || differ(result.shape, unknown.shape()))
    fail("{} turns {} into {}, but must keep the dtype and the shape.", body, unknown, result);
}

double resolution(Var x) {
  return x.dtype() == float64 ? std::numeric_limits<double>::epsilon()
                              : std::numeric_limits<float>::epsilon();
}

Var check_converged(Var x, Var holds, std::string_view message, const Vars& figures) {
  Vars alike;
  for (const Var figure : figures) alike.push_back(cast(figure, x.dtype()));
  return apply_op("check_converged", {x, holds, stack(alike)}, {{"message", std::string(message)}});
}

}  // namespace pullback::ops
