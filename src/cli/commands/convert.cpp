// pullback convert: a model in another format.
#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/inference_mode.hpp"
#include "cli/outputs.hpp"
#include "pullback/io.hpp"
#include "pullback/train/lora.hpp"
#include "pullback/transform.hpp"

namespace pullback::cli {
namespace {

struct ConvertCommand {
  ModelArgument model;
  std::string output;
  std::string weights;
  std::string format;
  bool optimize = false, merges = false;

  void declare(CLI::App& app) {
    model.declare(app);
    app.add_option("MODEL2", output, "The new file; its extension picks the format")
        ->type_name("FILE")
        ->required();
    app.add_flag("--optimize", optimize,
                 "Switch to inference mode and simplify, folding batch norms into the weights");
    app.add_flag("--merge-lora", merges, "Put the change that adapters make into their weights");
    app.add_option("--quantize", format, "Store the weights of matrix products as int8 or int4")
        ->type_name("FORMAT")
        ->transform(CLI::IsMember({"int8", "int4"}, CLI::ignore_case).description(""));
    add_weights(app, weights);
  }

  void execute() const {
    check_model_output(output, model.path, weights);
    Graph graph = model.load();
    if (merges) graph = about(model.path, [&] { return merge_lora(graph); });
    if (optimize) {
      model.outputs(graph);
      graph = about(model.path, [&] {
        return simplify(in_inference_mode(graph, false), {.fold_parameters = true});
      });
    }
    if (!format.empty())
      graph =
          about(model.path, [&] { return quantize(graph, {.bits = format == "int8" ? 8 : 4}); });
    save_model(graph, output, {.weights = weights});
  }
};

}  // namespace

void add_convert(CLI::App& program) {
  add_command<ConvertCommand>(program, "convert", "Save the model in another format");
}

}  // namespace pullback::cli
