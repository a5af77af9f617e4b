// pullback grad: a model with derivatives among its outputs.
#include <algorithm>
#include <optional>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/outputs.hpp"
#include "pullback/io.hpp"
#include "pullback/pullback.hpp"

namespace pullback::cli {
namespace {

struct GradCommand {
  ModelArgument model;
  std::string of;
  std::vector<std::string> wrt;
  bool wants_jacobian = false, wants_hessian = false;
  std::optional<std::string> given_prefix;
  std::string output;

  void declare(CLI::App& app) {
    model.declare(app);
    app.add_option("--of", of, "The variable whose sum is differentiated")
        ->type_name("NAME")
        ->required();
    add_repeated(app, "--wrt", wrt, "NAME", "A variable to differentiate with respect to")
        ->required();
    CLI::Option* const matrix =
        app.add_flag("--jacobian", wants_jacobian,
                     "Differentiate each element instead of the sum, as jacobian/NAME");
    app.add_flag("--hessian", wants_hessian, "Give the sum's second derivatives, as hessian/NAME")
        ->excludes(matrix);
    app.add_option("--prefix", given_prefix,
                   "Starts each new output's name, instead of grad/, jacobian/ or hessian/")
        ->type_name("TEXT");
    add_output(app, output, "Where to save the new model")->required();
  }

  std::vector<Var> derivatives(Var y, std::vector<Var> xs) const {
    if (!wants_jacobian && !wants_hessian) return grad(y, xs);
    for (Var& x : xs) x = wants_jacobian ? jacobian(y, x) : hessian(y, x);
    return xs;
  }

  void execute() const {
    const std::string prefix = given_prefix.value_or(wants_jacobian  ? "jacobian/"
                                                     : wants_hessian ? "hessian/"
                                                                     : "grad/");
    check_model_output(output, model.path);
    Graph graph = model.load();
    const Var y = model.variable(graph, of);
    std::vector<Var> xs;
    for (const std::string& name : wrt) {
      const Var x = model.variable(graph, name);
      if (graph.find(prefix + name).exists()) {
        fail("{}: the name \"{}\" is taken. Choose another --prefix.", model.path, prefix + name);
      }
      if (std::ranges::find(xs, x) == xs.end()) xs.push_back(x);
    }
    about(model.path, [&] {
      const std::vector<Var> found = derivatives(y, xs);
      std::vector<Var> outputs = graph.outputs();
      for (std::size_t i = 0; i < xs.size(); ++i) {
        outputs.push_back(found[i].named(prefix + xs[i].name()));
      }
      graph.set_outputs(outputs);
    });
    save_model(graph, output);
  }
};

}  // namespace

void add_grad(CLI::App& program) {
  add_command<GradCommand>(program, "grad", "Save the model with derivatives as further outputs");
}

}  // namespace pullback::cli
