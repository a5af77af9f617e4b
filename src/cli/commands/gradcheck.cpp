// pullback gradcheck: symbolic against numerical gradients.
#include "pullback/gradcheck.hpp"

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/feeds.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

struct GradcheckCommand {
  ModelArgument model;
  FeedArguments inputs;
  std::vector<std::string> wrt;
  GradcheckOptions options;

  void declare(CLI::App& app) {
    model.declare(app);
    inputs.declare(app);
    add_repeated(app, "--wrt", wrt, "NAME",
                 "A variable to check (default: every floating-point input and parameter)");
    app.add_option("--order", options.order, "2 also checks the gradient's gradient (default: 1)")
        ->type_name("N")
        ->transform(at_least(1));
    app.add_option("--elements", options.max_elements,
                   "How many elements of a large tensor to check (default: 64)")
        ->type_name("N")
        ->transform(at_least(1));
    add_threads(app, options.threads);
  }

  void execute() {
    // The smallest size at which an extent cannot pass for a broadcast.
    constexpr std::int64_t default_size = 2;
    const Graph graph = model.load();
    const std::vector<Var>& outputs = model.outputs(graph);
    options.seed = graph.seed();
    for (const std::string& name : wrt) options.wrt.push_back(model.variable(graph, name));
    const Feeds feeds =
        inputs.read_or_draw(graph.inputs(), graph.optional_inputs(), default_size, graph.seed());

    GradcheckReport report = about(model.path, [&] { return gradcheck(outputs, feeds, options); });
    for (GradcheckResult& result : report.results) result.variable = printable(result.variable);
    report.faulty_node = printable(report.faulty_node);
    const std::string table = to_string(report);
    fmt::print("{}{}", table, table.ends_with('\n') ? "" : "\n");
    if (!report.passed) fail("{}: the symbolic and numerical gradients differ.", model.path);
  }
};

}  // namespace

void add_gradcheck(CLI::App& program) {
  add_command<GradcheckCommand>(program, "gradcheck",
                                "Check gradients against central differences, in float64");
}

}  // namespace pullback::cli
