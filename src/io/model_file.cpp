// The public calls for models, and the spellings that they choose among.
#include "io/model_file.hpp"

#include <array>
#include <set>

#include "io/files/file.hpp"
#include "io/files/file_pair.hpp"
#include "io/files/snapshot.hpp"
#include "io/json/graph_json.hpp"
#include "io/json/node_count.hpp"
#include "io/onnx/export/model.hpp"
#include "io/onnx/import/importer.hpp"
#include "io/paddle/importer.hpp"
#include "io/tensors/safetensors.hpp"
#include "io/tensors/shards.hpp"
#include "pullback/io.hpp"

namespace pullback {
namespace io {
namespace {

namespace fs = std::filesystem;

// The key under which a .safetensors model has its graph in the metadata.
constexpr std::string_view graph_key = "pullback";

Graph read_self_contained(std::string_view text, const ListedTensors* weights,
                          const LoadOptions& options) {
  check_node_count(text);
  const Json document = parse_json(text);
  if (const auto file = read_preamble(document)) {
    fail("the graph names the weights file {}, which only a .json file can do.", quote(*file));
  }
  return read_graph(document, weights, options);
}

Graph read_packed(const TensorListing& file, const LoadOptions& options) {
  const auto text = file.metadata.find(graph_key);
  if (text == file.metadata.end()) {
    fail(R"(the file holds tensors but no graph. Name it as "weights" in a .json model.)");
  }
  return read_self_contained(text->second, &file.tensors, options);
}

Json parse_graph_file(const InputFile& file) {
  check_node_count(file);
  return parse_json(snapshot(file).bytes);
}

bool holds_shard_index(const Json& document) {
  return document.contains("weight_map") && !document.contains("format");
}

Graph load_safetensors_model(const fs::path& path, const LoadOptions& options) {
  return read_packed(list_tensors(path, Reading::on_demand), options);
}

Graph load_json_model(const fs::path& path, const LoadOptions& options) {
  return read_model_files(path, [&](const InputFile& model) {
    const Json document = parse_graph_file(model);
    if (paddle::is_program(document))
      return paddle::import_program(paddle::read_program(document), model.path(), options);
    if (holds_shard_index(document)) return load_safetensors_model(model.path(), options);
    const std::optional<std::string> name = read_preamble(document);
    if (!name) return read_graph(document, nullptr, options);
    file_beside(model.path(), *name);
    // By its own name, since the target of a link may have no extension, and has other neighbours.
    const fs::path file = model.path().parent_path() / fs::path(*name).lexically_normal();
    const TensorListing weights =
        with_path(*name, [&] { return list_tensors(file, Reading::on_demand); });
    model.require_current();
    return read_graph(document, &weights.tensors, options);
  });
}

std::set<std::string> json_weights_files(const fs::path& path) {
  const Json document = parse_graph_file(InputFile(path));
  if (paddle::is_program(document)) {
    const auto parameters = paddle::parameters_name(paddle::read_program(document), path);
    return parameters ? std::set{*parameters} : std::set<std::string>();
  }
  if (holds_shard_index(document)) return shard_names(document);
  const std::optional<std::string> name = read_preamble(document);
  if (!name) return {};
  std::set<std::string> names = {*name};
  if (!is_shard_index(*name)) return names;
  const fs::path index = file_beside(path, *name);
  with_path(*name, [&] {
    const Json shards = parse_json(read_file(index).bytes);
    for (const std::string& shard : shard_names(shards))
      names.insert((fs::path(*name).parent_path() / shard).string());
  });
  return names;
}

void save_json_model(const Graph& graph, const fs::path& path, const SaveOptions& options) {
  if (options.weights.empty()) {
    AtomicFile model(path);
    model.write(to_json(graph));
    return model.commit();
  }
  NamedTensors tensors;
  write_graph(graph, &tensors, "");
  write_model_files(
      {path, options.weights}, [&](AtomicFile& file) { write_safetensors(tensors, {}, file); },
      [&](const std::string& name) {
        NamedTensors same;
        return write_graph(graph, &same, name);
      });
}

void save_safetensors_model(const Graph& graph, const fs::path& path, const SaveOptions&) {
  const auto [tensors, metadata] = pack_model(graph);
  AtomicFile file(path);
  write_safetensors(tensors, metadata, file);
  file.commit();
}

Graph load_onnx_model(const fs::path& path, const LoadOptions& options) {
  return read_model_files(path, [&](const InputFile& file) {
    FileBytes contents = snapshot(file);
    const onnx::ModelProto model = onnx::read_model(contents.bytes, file.path());
    if (!file.is_current() && !onnx::survey_tensors(contents.bytes).empty()) file.require_current();
    contents = {};
    return onnx::import_model(model, options);
  });
}

std::set<std::string> onnx_weights_files(const fs::path& path) {
  return onnx::survey_tensors(read_file(path).bytes);
}

void save_onnx_model(const Graph& graph, const fs::path& path, const SaveOptions& options) {
  const onnx::ModelProto proto = onnx::export_model(graph);
  if (options.weights.empty()) {
    AtomicFile model(path);
    model.write(onnx::write_model(proto));
    return model.commit();
  }
  write_model_files(
      {path, options.weights},
      [&](AtomicFile& file) {
        const onnx::ExternalData data{"", [&](std::string_view bytes) { file.write(bytes); }};
        onnx::write_model(proto, &data);
      },
      [&](const std::string& name) {
        const onnx::ExternalData data{name, [](std::string_view) {}};
        return onnx::write_model(proto, &data);
      });
}

struct Spelling {
  std::string_view extension;
  Graph (*load)(const fs::path&, const LoadOptions&);
  void (*save)(const Graph&, const fs::path&, const SaveOptions&);
  /// Null if a model is always one file.
  std::set<std::string> (*weights_files)(const fs::path&);
  /// What the name of a weights file must end in, if anything.
  std::string_view weights_extension = {};
};

constexpr std::array spellings = {
    Spelling{".json", load_json_model, save_json_model, json_weights_files, ".safetensors"},
    Spelling{".safetensors", load_safetensors_model, save_safetensors_model, nullptr},
    Spelling{".onnx", load_onnx_model, save_onnx_model, onnx_weights_files}};

const Spelling& spelling_of(const fs::path& path) {
  std::vector<std::string> known;
  for (const Spelling& spelling : spellings) {
    if (same_word(path.extension().string(), spelling.extension)) return spelling;
    known.emplace_back(spelling.extension);
  }
  fail("the name of a model must end in {}.", list_in_words(known));
}

void require_savable(const fs::path& path, const fs::path& weights) {
  const Spelling& spelling = spelling_of(path);
  if (weights.empty()) {
    writable_target(path);
    return;
  }
  if (spelling.weights_files == nullptr)
    fail("only a .json or .onnx model can have a separate weights file.");
  if (!spelling.weights_extension.empty() &&
      !same_word(weights.extension().string(), spelling.weights_extension))
    fail("the weights file {} must end in {}.", weights.string(), spelling.weights_extension);
  [[maybe_unused]] const PairTarget target(path, weights);
}

}  // namespace

Safetensors pack_model(const Graph& graph) {
  Safetensors file;
  file.metadata.emplace(graph_key, write_graph(graph, &file.tensors, ""));
  return file;
}

Graph unpack_model(const Safetensors& file, const LoadOptions& options) {
  TensorListing listing{.metadata = file.metadata};
  for (const auto& [name, tensor] : file.tensors)
    listing.tensors[name] = {
        tensor.dtype(), std::string(to_string(tensor.dtype())), tensor.shape(), {}, tensor};
  return read_packed(listing, options);
}

}  // namespace io

Graph load_model(const std::filesystem::path& path, const LoadOptions& options) {
  return io::with_path(path, [&] { return io::spelling_of(path).load(path, options); });
}

void save_model(const Graph& graph, const std::filesystem::path& path, const SaveOptions& options) {
  io::with_path(path, [&] {
    io::require_savable(path, options.weights);
    io::spelling_of(path).save(graph, path, options);
  });
}

void check_model_path(const std::filesystem::path& path, const SaveOptions& options) {
  io::with_path(path, [&] { io::require_savable(path, options.weights); });
}

std::vector<std::filesystem::path> model_files(const std::filesystem::path& path) {
  return io::with_path(path, [&] {
    std::vector<std::filesystem::path> files = {path};
    if (const auto named = io::spelling_of(path).weights_files) {
      for (const std::string& name : named(path)) files.push_back(io::file_beside(path, name));
    }
    return files;
  });
}

Graph from_json(std::string_view text, const LoadOptions& options) try {
  return io::read_self_contained(text, nullptr, options);
} catch (...) {
  rethrow_to_user();
}

Graph from_onnx(std::string_view bytes, const LoadOptions& options) try {
  return onnx::import_model(onnx::read_model(bytes), options);
} catch (...) {
  rethrow_to_user();
}

std::string to_onnx(const Graph& graph) try {
  return onnx::write_model(onnx::export_model(graph));
} catch (...) {
  rethrow_to_user();
}

std::string to_json(const Graph& graph) try {
  return io::write_graph(graph, nullptr, "");
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
