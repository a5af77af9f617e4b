// Files, and transformations of whole graphs.
#include "python/casters.hpp"

namespace pullback::python {
namespace {

using Path = std::filesystem::path;
using Seed = std::optional<std::uint64_t>;
using VarList = nb::typed<nb::list, Var>;

void bind_models(nb::module_& module) {
  module
      .def(
          "load_model", [](const Path& path, Seed seed) { return load_model(path, {seed}); },
          "path"_a, nb::kw_only(), "seed"_a = nb::none(), nb::call_guard<nb::gil_scoped_release>(),
          "Reads a .json, .safetensors or .onnx model, or a program of Paddle.")
      .def(
          "save_model",
          [](const Graph& graph, const Path& path, const std::optional<Path>& weights) {
            save_model(graph, path, {weights.value_or("")});
          },
          "graph"_a, "path"_a, nb::kw_only(), "weights"_a = nb::none(),
          "Writes a model in the format that the extension names.")
      .def(
          "from_json", [](std::string_view text, Seed seed) { return from_json(text, {seed}); },
          "text"_a, nb::kw_only(), "seed"_a = nb::none())
      .def(
          "from_onnx",
          [](const nb::bytes& bytes, Seed seed) {
            return from_onnx({bytes.c_str(), bytes.size()}, {seed});
          },
          "bytes"_a, nb::kw_only(), "seed"_a = nb::none())
      .def("to_json", to_json, "graph"_a)
      .def(
          "to_onnx",
          [](const Graph& graph) {
            const std::string bytes = to_onnx(graph);
            return nb::bytes(bytes.data(), bytes.size());
          },
          "graph"_a)
      .def(
          "to_dot",
          [](const Graph& graph, const std::map<std::string, std::int64_t>& dims,
             std::int64_t depth, bool horizontal) {
            return to_dot(graph, {{dims.begin(), dims.end()}, depth, horizontal});
          },
          "graph"_a, nb::kw_only(), "dims"_a = nb::dict(), "depth"_a = 0, "horizontal"_a = false,
          "A picture in Graphviz's language.");
}

Dataset read_tables(Graph& model, const std::map<std::string, Path>& files,
                    const std::map<std::string, std::vector<std::string>>& columns,
                    std::optional<char> decimal, bool remember) {
  std::vector<TableInput> inputs;
  for (const auto& [name, file] : files) inputs.push_back({name, file});
  for (const auto& [name, names] : columns) {
    if (!files.contains(name))
      throw Error("there are columns for \"" + printable(name) + "\", but no file.");
    inputs[std::distance(files.begin(), files.find(name))].columns = names;
  }
  return Dataset(load_tables(model, inputs, {decimal, remember}));
}

void bind_tensors(nb::module_& module) {
  module.def("load_tensor", load_tensor, "path"_a, "Reads an npy or IDX file.")
      .def(
          "save_tensor",
          [](const ArrayLike& tensor, const Path& path) { save_tensor(tensor.shared(), path); },
          "tensor"_a, "path"_a)
      .def(
          "load_tensors", [](const Path& path) { return load_tensors(path); }, "path"_a,
          "Reads a safetensors or npz file.")
      .def("load_metadata", load_metadata, "path"_a)
      .def(
          "save_tensors",
          [](const std::map<std::string, ArrayLike>& arrays, const Path& path,
             const Metadata& metadata) {
            NamedTensors tensors;
            for (const auto& [name, array] : arrays) tensors[name] = array.shared();
            save_tensors(tensors, path, metadata);
          },
          "tensors"_a, "path"_a, "metadata"_a = nb::dict())
      .def("load_dataset", load_dataset, "path"_a, "The rows of a safetensors or npz file.")
      .def("load_tables", read_tables, "model"_a, "files"_a, nb::kw_only(),
           "columns"_a = nb::dict(), "decimal"_a = nb::none(), "remember"_a = true,
           "Rows from a CSV file for each input: its named columns, or those that no other input "
           "names.")
      .def("class_labels", class_labels, "model"_a, "input"_a = "target",
           "The classes that the model remembers, by number.")
      .def(
          "save_predictions",
          [](const Graph& model, const std::vector<ArrayLike>& arrays, const Path& path) {
            std::vector<Tensor> outputs;
            for (const ArrayLike& array : arrays) outputs.push_back(array.shared());
            save_predictions(model, outputs, path);
          },
          "model"_a, "outputs"_a, "path"_a, "Writes the values of the model's outputs as CSV.");
}

void bind_transformations(nb::module_& module) {
  module
      .def(
          "simplify",
          [](const Graph& graph, bool fold_parameters) {
            return simplify(graph, {fold_parameters});
          },
          "graph"_a, nb::kw_only(), "fold_parameters"_a = false,
          "A graph with the same inputs and outputs, and less work.")
      .def("for_training", for_training, "graph"_a,
           "The model as it is trained. It shares the stored values.")
      .def("for_inference", for_inference, "graph"_a,
           "The model as it is evaluated. It shares the stored values.")
      .def(
          "with_float_dtype",
          [](const Graph& graph, nb::handle dtype) {
            return with_float_dtype(graph, to_dtype(dtype));
          },
          "graph"_a, "dtype"_a)
      .def(
          "quantize",
          [](const Graph& graph, std::int64_t bits, std::int64_t block,
             const std::string& pattern) { return quantize(graph, {bits, block, pattern}); },
          "graph"_a, nb::kw_only(), "bits"_a = QuantizeOptions().bits,
          "block"_a = QuantizeOptions().block, "pattern"_a = "*",
          "A copy that stores the weights of its matrix products in 8 or 4 bits.")
      .def("replace_uses", replace_uses, "graph"_a, "old"_a, "new"_a,
           "A copy in which whatever read old reads new.")
      .def("subgraph", subgraph, "graph"_a, "inputs"_a, "outputs"_a,
           "A copy of what lies between these variables.")
      .def(
          "splice",
          [](Graph& target, const Graph& source, const Vars& arguments) -> VarList {
            return to_python(splice(target, source, arguments), nb::find(target));
          },
          "target"_a, "source"_a, "arguments"_a,
          "Copies source into target, and returns its outputs there.")
      .def(
          "freeze",
          [](Graph& graph, std::string_view pattern) -> VarList {
            return to_python(freeze(graph, pattern), nb::find(graph));
          },
          "graph"_a, "pattern"_a, "Freezes the variables whose names match a shell pattern.")
      .def(
          "unfreeze",
          [](Graph& graph, std::string_view pattern, bool constants_too) -> VarList {
            return to_python(unfreeze(graph, pattern, {constants_too}), nb::find(graph));
          },
          "graph"_a, "pattern"_a, nb::kw_only(), "constants_too"_a = false)
      .def(
          "add_lora",
          [](const Graph& graph, std::string_view pattern, std::int64_t rank,
             std::optional<double> alpha) { return add_lora(graph, pattern, {rank, alpha}); },
          "graph"_a, "pattern"_a, nb::kw_only(), "rank"_a = LoraOptions().rank,
          "alpha"_a = nb::none(), "A copy with adapters beside the matching weights.")
      .def("merge_lora", merge_lora, "graph"_a)
      .def("save_lora", save_lora, "graph"_a, "directory"_a,
           "Writes the adapters as PEFT reads them.");
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_models(module);
  bind_tensors(module);
  bind_transformations(module);
}

}  // namespace pullback::python
