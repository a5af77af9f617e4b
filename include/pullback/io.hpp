// Models and tensors in files. Every save is atomic: if it fails, the old file stays whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `load_model`, `from_json` and `from_onnx`.
struct LoadOptions {
  /// Takes the place of the file's seed, for initialisers and random ops.
  std::optional<std::uint64_t> seed = {};
};

/// Options of `save_model`.
struct SaveOptions {
  /// A file for the stored values, which are otherwise inline: safetensors for a .json model, and
  /// external data for an .onnx model, which needs it from 2 GiB on. It lies inside the model's
  /// directory, from which a relative path starts.
  std::filesystem::path weights = {};
};

/// Reads a .json, .safetensors or .onnx model. A .json file may also be a program of Paddle 3, with
/// its .pdiparams beside it. The graph does not depend on the file afterwards.
Graph load_model(const std::filesystem::path& path, const LoadOptions& options = {});

/// Writes a model in the spelling that the extension names: .json, .safetensors or .onnx. It stores
/// values, not initialisers, and keeps the old file's permissions. Saves from several processes
/// take turns.
void save_model(const Graph& graph, const std::filesystem::path& path,
                const SaveOptions& options = {});

/// Throws unless `save_model` knows the extension and may write the files. Call it before long
/// work.
void check_model_path(const std::filesystem::path& path, const SaveOptions& options = {});

/// The files that a saved model consists of: `path`, then those that it names for its stored
/// values. Of those, only an index of shards is opened.
std::vector<std::filesystem::path> model_files(const std::filesystem::path& path);

/// The graph that this JSON text describes. It must not name a weights file. A number beyond its
/// dtype's range is an error, as is an integer from 2^53 on that has a point or an exponent. One
/// value serves for an attribute's list of one.
Graph from_json(std::string_view text, const LoadOptions& options = {});

/// The graph of an ONNX model in memory. It must not have external data. Doc strings become the
/// metadata `onnx:model` and `onnx:graph`, and other text has keys such as `onnx:domain` and
/// `onnx:input[NAME]:KEY`. Text on nodes that fold away or lie in a subgraph or function is
/// dropped. Recurrent weights keep ONNX's order of gates. DFT and STFT become matrix products in
/// float64.
Graph from_onnx(std::string_view bytes, const LoadOptions& options = {});

/// The text of a .json model, with its stored values inline.
std::string to_json(const Graph& graph);

/// The bytes of an ONNX model that computes the graph's outputs. One error lists all nodes that
/// ONNX cannot express. An import restores each stored variable's kind. A batch norm in float64
/// whose epsilon float32 cannot hold becomes a formula, and a dropout that is off loses its own
/// key.
std::string to_onnx(const Graph& graph);

/// Options of `to_dot`.
struct DotOptions {
  /// Sizes to show in place of these symbols.
  Bindings dims = {};
  /// Draws each scope or body at this level as one box; 1 is the outermost. 0 draws every node.
  std::int64_t depth = 0;
  /// Runs from left to right, not from top to bottom.
  bool horizontal = false;
};

/// A picture of the graph in Graphviz's DOT language. Its looks may change between releases.
std::string to_dot(const Graph& graph, const DotOptions& options = {});

/// Writes a file that holds these bytes, such as those of `to_dot`.
void save_bytes(std::string_view bytes, const std::filesystem::path& path);

/// Tensors by name.
using NamedTensors = std::map<std::string, Tensor, std::less<>>;

/// Reads an npy file, an npz file of one array, or an IDX file with or without gzip; the contents
/// tell which it is. The tensor does not depend on the file afterwards, and that of an npy file may
/// exceed the memory. npy may be of version 1 to 3, in either byte order, and in C or Fortran
/// order. A file that changes while it is read is an error.
Tensor load_tensor(const std::filesystem::path& path);

/// Writes an npy file, which can hold any dtype but bfloat16.
void save_tensor(const Tensor& tensor, const std::filesystem::path& path);

/// Reads a safetensors file or the .json index of a sharded one, and its metadata if asked. The
/// tensors do not depend on the files afterwards, and may exceed the memory. float8 becomes
/// float32; other types that Pullback lacks, such as complex numbers, are left out. It reads .npz
/// too, which must fit the memory limit, and whose metadata tells why each array is left out.
NamedTensors load_tensors(const std::filesystem::path& path, Metadata* metadata = nullptr);

/// Reads only the metadata of a safetensors file or an index.
Metadata load_metadata(const std::filesystem::path& path);

/// Writes a safetensors file or, for a name that ends in .npz, such a file without metadata.
void save_tensors(const NamedTensors& tensors, const std::filesystem::path& path,
                  const Metadata& metadata = {});

}  // namespace pullback
#pragma GCC visibility pop
