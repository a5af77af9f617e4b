// pullback grad: a model with gradients among its outputs.
#include <algorithm>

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
  std::string prefix = "grad/";
  std::string output;

  void declare(CLI::App& app) {
    model.declare(app);
    app.add_option("--of", of, "The variable whose sum is differentiated")
        ->type_name("NAME")
        ->required();
    add_repeated(app, "--wrt", wrt, "NAME", "A variable to differentiate with respect to")
        ->required();
    app.add_option("--prefix", prefix, "Starts the name of each gradient (default: grad/)")
        ->type_name("TEXT");
    add_output(app, output, "Where to save the new model")->required();
  }

  void execute() const {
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
      const std::vector<Var> gradients = grad(y, xs);
      std::vector<Var> outputs = graph.outputs();
      for (std::size_t i = 0; i < xs.size(); ++i) {
        outputs.push_back(gradients[i].named(prefix + xs[i].name()));
      }
      graph.set_outputs(outputs);
    });
    save_model(graph, output);
  }
};

}  // namespace

void add_grad(CLI::App& program) {
  add_command<GradCommand>(program, "grad", "Save the model with gradients as further outputs");
}

}  // namespace pullback::cli
