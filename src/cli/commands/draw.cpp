// pullback draw: a picture of a model.
#include <algorithm>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/graphviz.hpp"
#include "cli/outputs.hpp"
#include "cli/terminal.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

struct DrawCommand {
  ModelArgument model;
  DimArguments dims;
  std::string output;
  DotOptions options;

  void declare(CLI::App& app) {
    model.declare(app);
    add_output(app, output,
               "Where to save the picture: .dot, or through Graphviz .svg, .png or .pdf")
        ->required();
    dims.declare(app);
    app.add_option("--depth", options.depth,
                   "Draw each scope at this level as one box; 1 is the outermost (default: none)")
        ->type_name("N")
        ->transform(at_least(1));
    app.add_flag("--horizontal", options.horizontal, "Draw from left to right, not downwards");
  }

  void execute() {
    const std::string extension = extension_of(output, {".dot", ".gv", ".svg", ".png", ".pdf"});
    require_apart_from_model(output, model.path);
    const Graph graph = model.load();
    options.dims = dims.bind(graph.inputs());
    const std::string dot = about(model.path, [&] { return to_dot(graph, options); });
    if (extension == ".dot" || extension == ".gv") return save_bytes(dot, output);

    // Each box and each arrow is a line.
    constexpr std::ptrdiff_t most_laid_out_quickly = 3000;
    if (std::ranges::count(dot, '\n') > most_laid_out_quickly)
      note("Graphviz may take minutes over a picture this large. --depth makes it smaller.");
    save_bytes(about(output, [&] { return render(dot, extension.substr(1)); }), output);
  }
};

}  // namespace

void add_draw(CLI::App& program) {
  add_command<DrawCommand>(program, "draw", "Save a picture of the graph");
}

}  // namespace pullback::cli
