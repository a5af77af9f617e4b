// pullback convert: a model in another format.
#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/inference_mode.hpp"
#include "cli/outputs.hpp"
#include "pullback/io.hpp"
#include "pullback/transform.hpp"

namespace pullback::cli {
namespace {

struct ConvertCommand {
  ModelArgument model;
  std::string output;
  std::string weights;
  bool optimize = false;

  void declare(CLI::App& app) {
    model.declare(app);
    app.add_option("MODEL2", output, "The new file; its extension picks the format")
        ->type_name("FILE")
        ->required();
    app.add_flag("--optimize", optimize,
                 "Switch to inference mode and simplify, folding batch norms into the weights");
    add_weights(app, weights);
  }

  void execute() const {
    check_model_output(output, model.path, weights);
    Graph graph = model.load();
    if (optimize) {
      model.outputs(graph);
      graph = about(model.path, [&] {
        return simplify(in_inference_mode(graph, false), {.fold_parameters = true});
      });
    }
    save_model(graph, output, {.weights = weights});
  }
};

}  // namespace

void add_convert(CLI::App& program) {
  add_command<ConvertCommand>(program, "convert", "Save the model in another format");
}

}  // namespace pullback::cli
