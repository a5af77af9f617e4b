// Sets up a gradient check, and after a failure finds the op at fault.
#include "pullback/gradcheck.hpp"

#include <algorithm>

#include "gradcheck/problem.hpp"
#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

bool is_real(Var variable) { return variable && is_floating(variable.dtype()); }

bool all_passed(const std::vector<GradcheckResult>& results) {
  return std::ranges::all_of(results, &GradcheckResult::passed);
}

// A float64 copy of the user's graph that stores nothing when it runs, and the point to check at.
class Subject {
 public:
  Subject(const std::vector<Var>& outputs, const Feeds& feeds, const GradcheckOptions& options)
      : options_(options),
        graph_(with_float_dtype(outputs.front().graph(), float64)),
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
      if (is_real(output)) ys_.push_back(copy_of(output));
    }
    if (ys_.empty()) fail("no output is floating-point, so there is no gradient to check.");
    live_ = live_variables(graph_, ys_);
    for (const Var x : options.wrt) {
      if (!is_real(x) || x.producer()) {
        fail("cannot vary the {} \"{}\" ({}). Use a floating-point input or stored variable.",
             x.kind(), x.name(), x);
      }
      xs_.push_back(copy_of(x));
    }
    for (const Var x : options.wrt.empty() ? graph_.variables() : std::vector<Var>()) {
      const bool is_free = x.kind() == VarKind::input || x.kind() == VarKind::parameter;
      if (is_free && is_real(x) && live_[Access::id(x)]) xs_.push_back(x);
    }
    if (xs_.empty())
      fail(
          "the outputs depend on no floating-point input or parameter, so there is no gradient to "
          "check.");
  }

  // What passes no gradient is held at its value, so that differences see what gradients do.
  std::vector<GradcheckResult> check_whole() {
    std::vector<Var> held;
    for (const Feed& feed : feeds_) held.push_back(feed.input);
    for (const Node& node : live_nodes()) {
      if (node.op().no_gradient.empty() || std::ranges::none_of(node.inputs(), is_real)) continue;
      std::ranges::copy_if(node.outputs(), std::back_inserter(held), is_real);
    }
    return check(ys_, xs_, held, {});
  }

  // The first node whose own gradient is wrong at the values that it gets.
  Node find_fault() {
    for (const Node& node : live_nodes()) {
      std::vector<Var> ys, xs, held;
      std::ranges::copy_if(node.outputs(), std::back_inserter(ys), is_real);
      for (const Var input : node.inputs()) {
        if (input)
          (is_real(input) && input.kind() != VarKind::constant ? xs : held).push_back(input);
      }
      if (ys.empty() || xs.empty() || !node.op().no_gradient.empty()) continue;
      // A shape that depends on a value is computed again, from the feeds.
      for (const Feed& feed : feeds_) held.push_back(feed.input);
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
    const std::vector<Tensor> values = interpreter_.run(given, feeds_);
    GradcheckProblem problem;
    {
      GraphCopier copier(graph_, problem.graph, {.bindings = dims});
      for (std::size_t i = 0; i < given.size(); ++i) {
        const Var variable = given[i];
        if (copier[variable] || (i >= xs.size() && variable.kind() == VarKind::constant)) continue;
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
    return compare_with_differences(problem, options_);
  }

  const GradcheckOptions& options_;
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
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

std::string to_string(const GradcheckReport& report) {
  std::size_t width = 8;
  for (const GradcheckResult& result : report.results)
    width = std::max(width, result.variable.size());
  std::string text =
      fmt::format("{:{}}  order  checked  kinks  result  worst element\n", "variable", width);
  for (const GradcheckResult& result : report.results) {
    const std::string worst =
        result.checked > 0 ? fmt::format("{}: symbolic {:.9g}, numerical {:.9g}",
                                         result.worst_index, result.symbolic, result.numerical)
        : result.passed    ? "none"
                           : "the outputs are not finite";
    text += fmt::format("{:{}}  {:5}  {:7}  {:5}  {:6}  {}\n", result.variable, width, result.order,
                        result.checked, result.skipped, result.passed ? "ok" : "FAILED", worst);
  }
  if (report.passed) return text + "The gradients agree.\n";
  if (report.faulty_op.empty())
    return text + "The gradients disagree, but no op fails on its own.\n";
  return text + fmt::format("The gradient of {} is wrong, at \"{}\".\n", report.faulty_op,
                            report.faulty_node);
}

}  // namespace pullback
