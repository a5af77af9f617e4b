// Checking an export by importing it again. With PULLBACK_EXPORTS set to a folder, each export is
// also saved there with its feeds and results, for scripts/onnx_export_check.py.
#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include "io/onnx/proto.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

inline void save_case(const std::string& name, const std::string& model, const Feeds& feeds,
                      const std::vector<Tensor>& results, double tolerance) {
  const char* const folder = std::getenv("PULLBACK_EXPORTS");
  if (folder == nullptr) return;
  NamedTensors tensors;
  for (const auto& [input, value] : feeds) tensors["input " + input.name()] = value;
  for (std::size_t i = 0; i < results.size(); ++i)
    tensors[fmt::format("output {}", i)] = results[i];
  const std::filesystem::path stem = std::filesystem::path(folder) / name;
  std::ofstream(stem.string() + ".onnx", std::ios::binary) << model;
  save_tensors(tensors, stem.string() + ".safetensors",
               {{"tolerance", fmt::format("{}", tolerance)}});
}

inline std::vector<Tensor> run_outputs(const Graph& graph, const Feeds& feeds) {
  Feeds named;
  for (const auto& [input, value] : feeds) named.push_back({graph[input.name()], value});
  return Interpreter(graph, {.threads = 1, .optimize = false}).run(graph.outputs(), named);
}

/// Checks that the export computes the graph's outputs, and returns its import.
inline Graph check_export(const std::string& name, const Graph& graph, const Feeds& feeds,
                          double tolerance) {
  INFO(name);
  const std::string bytes = to_onnx(graph);
  const std::vector<Tensor> expected = run_outputs(graph, feeds);
  save_case(name, bytes, feeds, expected, tolerance);
  Graph imported = from_onnx(bytes);
  const std::vector<Tensor> actual = run_outputs(imported, feeds);
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    INFO("output " << i);
    CHECK_THAT(difference(actual[i], expected[i], tolerance), Catch::Matchers::Equals(""));
  }
  return imported;
}

/// The operators of the export in their order, without its constants.
inline std::string operators_of(const Graph& graph) {
  std::string types;
  for (const onnx::NodeProto& node : onnx::read_model(to_onnx(graph)).graph.nodes) {
    if (node.op_type != "Constant") types += (types.empty() ? "" : " ") + node.op_type;
  }
  return types;
}
