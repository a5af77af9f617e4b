// pullback run: a model's outputs for inputs from files.
#include <filesystem>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/feeds.hpp"
#include "cli/outputs.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

struct RunCommand {
  ModelArgument model;
  FeedArguments inputs;
  std::string output;
  int threads = 0;

  void declare(CLI::App& app) {
    model.declare(app);
    inputs.declare(app);
    add_output(app, output,
               "Where to save the outputs, instead of printing them: .safetensors, .npz, .csv, or "
               ".npy for one");
    add_threads(app, threads);
  }

  void execute() const {
    const std::string extension =
        output.empty() ? "" : extension_of(output, {".safetensors", ".npz", ".csv", ".npy"});
    require_apart_from_model(output, model.path);
    require_apart(output, inputs.files);
    const Graph graph = model.load();
    const std::vector<Var>& outputs = model.outputs(graph);
    if (extension == ".npy" && outputs.size() > 1) {
      fail("{} can hold one tensor, but {} has {} outputs. Use a .safetensors file.", output,
           model.path, outputs.size());
    }
    const Feeds feeds = inputs.read(graph.inputs(), graph.optional_inputs());
    const std::vector<Tensor> results = about(
        model.path, [&] { return Interpreter(graph, {.threads = threads}).run(outputs, feeds); });

    NamedTensors named;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      named[outputs[i].name()] = results[i];
      if (output.empty())
        fmt::print("{}: {}\n", printable(outputs[i].name()), to_string(results[i]));
    }
    if (extension == ".npy") save_tensor(results.front(), output);
    if (extension == ".csv") save_predictions(graph, results, output);
    if (extension == ".safetensors" || extension == ".npz") save_tensors(named, output);
  }
};

}  // namespace

void add_run(CLI::App& program) {
  add_command<RunCommand>(program, "run", "Compute the outputs, and print or save them");
}

}  // namespace pullback::cli
