// The graph file: its JSON, apart from where that and the weights are kept.
#pragma once

#include <optional>
#include <string>

#include "io/json/json.hpp"
#include "io/tensors/tensor_listing.hpp"
#include "pullback/io.hpp"

namespace pullback::io {

inline constexpr std::int64_t graph_file_version = 1;

/// Checks a document's format, version and keys, and gives the weights file that it names.
std::optional<std::string> read_preamble(const Json& document);

/// Throws a LimitError if the nodes, or the values that initialisers make, add up to too much.
void check_graph_size(const Json& document, const ListedTensors* weights);

/// Throws if a variable lacks its tensor while the weights hold an unused one that seems meant for
/// it, or if those that are used do not fit in the memory.
void check_weights(const Json& document, const ListedTensors& weights);

/// The graph of a document that `read_preamble` accepts. `weights` may be null.
Graph read_graph(const Json& document, const ListedTensors* weights, const LoadOptions& options);

/// The document's text. Stored values go to `weights`, or inline if that is null. `weights_file` is
/// the name to record for them, if any.
std::string write_graph(const Graph& graph, NamedTensors* weights, std::string_view weights_file);

}  // namespace pullback::io
