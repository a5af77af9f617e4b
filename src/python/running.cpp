// Interpreter, Plan and the limits.
#include "python/interruption.hpp"

namespace pullback::python {
namespace {

// Python's Interpreter and Plan also know what they need to convert their feeds.
struct GraphRunner {
  Interpreter interpreter;
  nb::object graph;
};

struct TypedPlan {
  Plan plan;
  std::vector<DType> dtypes;
};

using UpdateMap = std::optional<nb::typed<nb::dict, Var, Var>>;

std::vector<Update> to_updates(const UpdateMap& given) {
  std::vector<Update> updates;
  for (const auto [target, next] : given ? nb::dict(*given) : nb::dict()) {
    Update& update = updates.emplace_back();
    if (!nb::try_cast(target, update.target) || !nb::try_cast(next, update.next))
      throw Error("updates must map variables to variables.");
  }
  return updates;
}

std::vector<Tensor> run_all(GraphRunner& self, const Vars& outputs,
                            const std::optional<FeedMap>& given, const UpdateMap& updates) {
  std::vector<Tensor> keep;
  const Feeds feeds = to_feeds(nb::cast<const Graph&>(self.graph), given, keep);
  return interruptible(
      [&, stored = to_updates(updates)] { return self.interpreter.run(outputs, feeds, stored); });
}

TypedPlan prepare(GraphRunner& self, const Vars& inputs, const Vars& outputs,
                  const std::map<std::string, std::int64_t>& dims, const UpdateMap& updates) {
  const Signature signature{inputs, {dims.begin(), dims.end()}, outputs, to_updates(updates)};
  TypedPlan typed{interruptible([&] { return self.interpreter.prepare(signature); }), {}};
  for (const Var input : inputs) typed.dtypes.push_back(input.dtype());
  return typed;
}

nb::object run_plan(TypedPlan& self, const std::vector<ArrayLike>& arrays,
                    const std::optional<std::vector<ArrayLike>>& places) {
  if (arrays.size() != self.dtypes.size())
    throw Error("the plan has " + std::to_string(self.dtypes.size()) + " inputs.");
  std::vector<Tensor> keep, inputs, outputs;
  for (const ArrayLike& array : arrays)
    inputs.push_back(array.lent(self.dtypes[inputs.size()], keep));
  if (!places) return nb::cast(interruptible([&] { return self.plan.run(inputs); }));
  nb::list filled;
  for (const ArrayLike& place : *places) {
    outputs.push_back(place.writable());
    filled.append(place.object);
  }
  interruptible([&] { self.plan.run(inputs, outputs); });
  return filled;
}

}  // namespace

void bind_running(nb::module_& module) {
  nb::class_<TypedPlan>(module, "Plan", "A computation that is ready to run.")
      .def("run", run_plan, "inputs"_a, "outputs"_a = nb::none(),
           "Gives a list of new arrays, or fills those of outputs.")
      .def("arena_bytes", [](const TypedPlan& self) { return self.plan.arena_bytes(); })
      .def(
          "describe", [](const TypedPlan& self) { return self.plan.describe(); },
          "One line per kernel call.");
  nb::class_<GraphRunner>(module, "Interpreter", "Runs a graph, which may go on growing.")
      .def(
          "__init__",
          [](GraphRunner* self, const Graph& graph, int threads, bool optimize,
             std::size_t cached_plans) {
            new (self)
                GraphRunner{Interpreter(graph, {threads, optimize, cached_plans}), nb::find(graph)};
          },
          "graph"_a, nb::kw_only(), "threads"_a = 0, "optimize"_a = true,
          "cached_plans"_a = InterpreterOptions().cached_plans)
      .def(
          "run",
          [](GraphRunner& self, Var output, const std::optional<FeedMap>& feeds,
             const UpdateMap& updates) {
            return std::move(run_all(self, {output}, feeds, updates)[0]);
          },
          "output"_a, "feeds"_a = nb::none(), "updates"_a = nb::none(),
          "Computes any variables. Feeds map inputs, or their names, to arrays.")
      .def("run", run_all, "outputs"_a, "feeds"_a = nb::none(), "updates"_a = nb::none())
      .def("prepare", prepare, "inputs"_a, "outputs"_a, nb::kw_only(), "dims"_a = nb::dict(),
           "updates"_a = nb::none(), "Plans for these sizes of the symbols.");
  const Limits usual;
  module
      .def(
          "set_limits",
          [](std::int64_t rank, std::int64_t nesting, std::int64_t nodes, std::int64_t memory) {
            set_limits({rank, nesting, nodes, memory});
          },
          nb::kw_only(), "rank"_a = usual.rank, "nesting"_a = usual.nesting,
          "nodes"_a = usual.nodes, "memory"_a = usual.memory, "Sets all limits of the process.")
      .def("memory_in_use", memory_in_use, "The bytes that count against the limit.");
}

}  // namespace pullback::python
