#include "cli/inference_mode.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "pullback/error.hpp"
#include "pullback/transform.hpp"

namespace pullback::cli {

Graph in_inference_mode(const Graph& graph, bool stays_trainable) {
  try {
    Graph resolved = for_inference(graph);
    if (stays_trainable) for_training(resolved);
    return resolved;
  } catch (const LimitError&) {
    throw;
  } catch (const Error& error) {
    note(fmt::format("The model stays in training mode: {}", error.what()));
    return graph.clone();
  }
}

}  // namespace pullback::cli
