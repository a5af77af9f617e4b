#include "io/onnx/annotations.hpp"

#include <charconv>
#include <unordered_set>

#include "core/fail.hpp"
#include "graph/notes.hpp"

namespace pullback::onnx {
namespace {

constexpr std::string_view annotation_prefix = "onnx:";
constexpr std::string_view domain_key = "onnx:domain", version_key = "onnx:model_version";

// Calls `visit(key, variable, doc, properties)` for each part of a model that has text, other than
// the model itself. `variable` is none unless the doc string is the first about that variable.
template <class Proto, class Visit>
void for_each_annotated(Proto& proto, const Graph& graph, const Visit& visit) {
  visit("onnx:graph", Var(), proto.doc, proto.metadata);
  std::unordered_set<Var> seen;
  const auto part = [&](std::string_view kind, const std::string& name, auto& each) {
    const Var variable = graph.find(name);
    if (!variable.exists()) return;
    visit(fmt::format("onnx:{}[{}]", kind, name), seen.insert(variable).second ? variable : Var(),
          each.doc, each.metadata);
  };
  for (auto& input : proto.inputs) part("input", input.name, input);
  for (auto& output : proto.outputs) part("output", output.name, output);
  for (auto& stored : proto.initializers) part("initializer", stored.name, stored);
  for (auto& node : proto.nodes) {
    if (!node.outputs.empty()) part("node", node.outputs[0], node);
  }
  for (auto& value : proto.value_info) part("value", value.name, value);
}

// These describe the nodes of the file, which an export does not have.
bool is_exporters_note(std::string_view key) {
  return key.starts_with("pkg.") || key.starts_with("pullback.") || key == "namespace";
}

}  // namespace

void read_annotations(const ModelProto& model, Graph& graph) {
  Metadata metadata = model.metadata;
  if (!model.doc.empty()) metadata["onnx:model"] = model.doc;
  if (!model.domain.empty()) metadata.emplace(domain_key, model.domain);
  if (model.version != 0) metadata.emplace(version_key, std::to_string(model.version));
  for_each_annotated(model.graph, graph,
                     [&](const std::string& key, Var variable, const std::string& doc,
                         const Properties& properties) {
                       for (const auto& [name, value] : properties) {
                         if (!is_exporters_note(name)) metadata[key + ":" + name] = value;
                       }
                       if (doc.empty()) return;
                       if (!variable.exists()) {
                         metadata[key] = doc;
                         return;
                       }
                       Notes notes = notes_of(variable);
                       notes.doc = doc;
                       set_notes(variable, std::move(notes));
                     });
  graph.set_metadata(std::move(metadata));
}

void write_annotations(const Graph& graph, ModelProto& model) {
  const Metadata& metadata = graph.metadata();
  const auto text_of = [&](std::string_view key) {
    const auto found = metadata.find(key);
    return found == metadata.end() ? std::string() : found->second;
  };
  for (const auto& entry : metadata) {
    if (!entry.first.starts_with(annotation_prefix)) model.metadata.insert(entry);
  }
  model.doc = text_of("onnx:model");
  model.domain = text_of(domain_key);
  const std::string version = text_of(version_key);
  std::from_chars(version.data(), version.data() + version.size(), model.version);
  for (const Var variable : graph.variables(VarKind::result)) {
    const std::string key = fmt::format("onnx:value[{}]", variable.name());
    const auto next = metadata.lower_bound(key);
    if (next != metadata.end() && next->first.starts_with(key))
      model.graph.value_info.push_back({variable.name()});
  }
  for_each_annotated(
      model.graph, graph,
      [&](const std::string& key, Var variable, std::string& doc, Properties& properties) {
        doc = variable.exists() && !notes_of(variable).doc.empty() ? notes_of(variable).doc
                                                                   : text_of(key);
        const std::string prefix = key + ":";
        for (auto entry = metadata.lower_bound(prefix);
             entry != metadata.end() && entry->first.starts_with(prefix); ++entry)
          properties.emplace(entry->first.substr(prefix.size()), entry->second);
      });
}

}  // namespace pullback::onnx
