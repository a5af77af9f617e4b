// Sets up a gradient check, and after a failure finds the op at fault.
#include "pullback/gradcheck.hpp"

#include <algorithm>

#include "autodiff/differentiable.hpp"
#include "gradcheck/holds.hpp"
#include "gradcheck/problem.hpp"
#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

bool all_passed(const std::vector<GradcheckResult>& results) {
  return std::ranges::all_of(results, &GradcheckResult::passed);
}

// A float64 copy of the user's graph that stores nothing when it runs, and the point to check at.
class Subject {
 public:
  Subject(const std::vector<Var>& outputs, const Feeds& feeds, const GradcheckOptions& options)
      : options_(options),
        graph_(holds_.insert_into(with_float_dtype(outputs.front().graph(), float64))),
        interpreter_(graph_, {.threads = options.threads}) {
    const auto copy_of = [&](Var variable) {
      require_member(outputs.front().graph(), variable);
      return graph_[variable.name()];
    };
    for (const Var state : graph_.variables(VarKind::state)) graph_.set_update(state, {});
    for (const auto& [input, value] : feeds) {
      feeds_.push_back({copy_of(input), is_floating(value.dtype()) ? value.cast(float64) : value});
    }
    for (const Var output : outputs) {
      if (carries_gradient(output)) ys_.push_back(copy_of(output));
    }
    if (ys_.empty()) fail("no output is floating-point, so there is no gradient to check.");
    live_ = live_variables(graph_, ys_);
    for (const Var x : options.wrt) {
      if (!carries_gradient(x) || x.producer()) {
        fail("cannot vary the {} \"{}\" ({}). Use a floating-point input or stored variable.",
             x.kind(), x.name(), x);
      }
      xs_.push_back(copy_of(x));
    }
    for (const Var x : options.wrt.empty() ? graph_.variables() : std::vector<Var>()) {
      const bool is_free = x.kind() == VarKind::input || x.kind() == VarKind::parameter;
      if (is_free && carries_gradient(x) && live_[Access::id(x)]) xs_.push_back(x);
    }
    if (xs_.empty())
      fail(
          "the outputs depend on no floating-point input or parameter, so there is no gradient to "
          "check.");
  }

  std::vector<GradcheckResult> check_whole() { return check(ys_, xs_, {}, {}); }

  // The first node whose own gradient is wrong at the values that it gets.
  Node find_fault() {
    for (const Node& node : live_nodes()) {
      std::vector<Var> ys, xs, held;
      std::ranges::copy_if(node.outputs(), std::back_inserter(ys), carries_gradient);
      for (std::size_t i = 0; i < node.inputs().size(); ++i) {
        const Var input = node.input(i);
        if (!input.exists()) continue;
        const bool varies = carries_gradient(input) && input.kind() != VarKind::constant &&
                            input_spec(node.op(), i).role != Role::setting;
        (varies ? xs : held).push_back(input);
      }
      if (ys.empty() || xs.empty() || !node.op().no_gradient.empty()) continue;
      if (!all_passed(check(ys, xs, held, bind_dims(feeds_)))) return node;
    }
    return {};
  }

 private:
  std::vector<Node> live_nodes() const {
    std::vector<Node> nodes = graph_.nodes();
    std::erase_if(nodes, [&](const Node& node) { return !live_[Access::id(node.output())]; });
    return nodes;
  }

  // Cuts out the ys as a function of the xs, with the `held` variables fixed.
  std::vector<GradcheckResult> check(const std::vector<Var>& ys, const std::vector<Var>& xs,
                                     const std::vector<Var>& held, const Bindings& dims) {
    std::vector<Var> given = xs;
    given.insert(given.end(), held.begin(), held.end());
    // Even for a single node, a shape that depends on a value is computed again from the feeds.
    for (const Feed& feed : feeds_) given.push_back(feed.input);
    const std::vector<Tensor> values = interpreter_.run(given, feeds_);
    GradcheckProblem problem;
    {
      GraphCopier copier(graph_, problem.graph, {.bindings = dims});
      for (std::size_t i = 0; i < given.size(); ++i) {
        const Var variable = given[i];
        if (copier[variable].exists() || (i >= xs.size() && variable.kind() == VarKind::constant))
          continue;
        // Inputs keep their symbols, so that the gradient is the one that the user would get.
        const bool symbolic = variable.kind() == VarKind::input && dims.empty();
        const Var input =
            problem.graph.input(variable.name(), variable.dtype(),
                                symbolic ? variable.shape() : to_shape(values[i].shape()));
        copier.map(variable, input);
        problem.point.push_back({input, values[i]});
        if (i < xs.size()) ++problem.variables;
      }
      problem.ys = copier.copy(ys);
    }
    return compare_with_differences(problem, holds_, options_);
  }

  const GradcheckOptions& options_;
  Holds holds_;
  Graph graph_;
  Interpreter interpreter_;
  Feeds feeds_;
  std::vector<Var> ys_, xs_;
  std::vector<bool> live_;
};

}  // namespace

GradcheckReport gradcheck(const std::vector<Var>& outputs, const Feeds& feeds,
                          const GradcheckOptions& options) try {
  if (outputs.empty()) fail("gradcheck needs at least one output.");
  if (options.order < 1 || options.max_elements < 1 || !(options.step > 0)) {
    fail("order ({}), max_elements ({}) and step ({}) must be positive.", options.order,
         options.max_elements, options.step);
  }
  Subject subject(outputs, feeds, options);
  GradcheckReport report{.results = subject.check_whole()};
  report.passed = all_passed(report.results);
  if (const Node fault = report.passed ? Node() : subject.find_fault()) {
    report.faulty_op = fault.op().name;
    report.faulty_node = fault.output().name();
  }
  return report;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
