// Small ONNX models for tests.
#pragma once

#include <cmath>
#include <cstdlib>
#include <fstream>

#include "io/onnx/element_type.hpp"
#include "io/onnx/proto.hpp"
#include "pullback/io.hpp"
#include "support/run.hpp"

namespace pullback::testing {

using Names = std::vector<std::string>;

/// Builds a graph, call by call: `Onnx(13).input("x", {"n"}).node("Relu", {"x"},
/// {"y"}).output("y")`.
struct Onnx {
  explicit Onnx(std::int64_t opset = 21) : model{.ir_version = 10, .opsets = {{"", opset}}} {}

  Onnx& input(const std::string& name, std::vector<onnx::Dimension> shape = {},
              DType dtype = float32) {
    model.graph.inputs.push_back({name, onnx::to_element_type(dtype), std::move(shape)});
    return *this;
  }
  Onnx& stored(const std::string& name, const Tensor& value) {
    model.graph.initializers.push_back({name, value});
    return *this;
  }
  Onnx& node(const std::string& op, const Names& inputs, const Names& outputs,
             const onnx::Attributes& attributes = {}, const std::string& domain = "") {
    model.graph.nodes.push_back({op, inputs, outputs, attributes, "", domain});
    model.opsets.emplace(domain, 1);
    return *this;
  }
  Onnx& output(const std::string& name) {
    model.graph.outputs.push_back({name});
    return *this;
  }

  /// With PULLBACK_ONNX_SEEDS set, a copy goes to that directory for the fuzzer to start from.
  std::string bytes() const {
    std::string encoded = onnx::write_model(model);
    if (const char* seeds = std::getenv("PULLBACK_ONNX_SEEDS")) {
      const std::string name = "/test-" + std::to_string(std::hash<std::string>()(encoded));
      std::ofstream(seeds + name, std::ios::binary) << encoded;
    }
    return encoded;
  }
  Graph import() const { return from_onnx(bytes()); }
  /// The graph as another node's attribute.
  onnx::Attribute body() const { return std::make_shared<const onnx::GraphProto>(model.graph); }

  onnx::ModelProto model;
};

inline Tensor int64s(const Ints& values) {
  return Tensor::from<std::int64_t>({std::ssize(values)}, values);
}

/// sin(1), sin(2), ...: values without a pattern, which any other program can make too.
inline Tensor wave(const Ints& shape) {
  Numbers values(element_count(to_shape(shape)).value());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<double>(i + 1));
  return tensor(shape, values);
}

/// A model of one node. An input without a value is left out.
struct OnnxCall {
  std::string op;
  std::vector<std::optional<Tensor>> inputs;
  onnx::Attributes attributes;
  std::int64_t opset = 21;
  std::size_t outputs = 1;
};

/// The node's outputs with its inputs as initialisers, or else fed.
inline std::vector<Tensor> run_onnx(const OnnxCall& call, bool fed) {
  Onnx model(call.opset);
  Names inputs, outputs;
  for (const std::optional<Tensor>& value : call.inputs) {
    inputs.push_back(value ? "x" + std::to_string(inputs.size()) : "");
    if (value && fed)
      model.input(inputs.back(), {value->shape().begin(), value->shape().end()}, value->dtype());
    if (value && !fed) model.stored(inputs.back(), *value);
  }
  while (outputs.size() < call.outputs)
    model.output(outputs.emplace_back("y" + std::to_string(outputs.size())));
  const Graph graph = model.node(call.op, inputs, outputs, call.attributes).import();
  Feeds feeds;
  for (const Var input : graph.inputs())
    feeds.push_back({input, *call.inputs[std::stoul(input.name().substr(1))]});
  std::vector<Tensor> results;
  for (const Var output : graph.outputs()) results.push_back(run(output, feeds));
  return results;
}

/// Checks the outputs' dtypes, shapes and values, with stored and with fed inputs.
inline void check_onnx(OnnxCall call, const std::vector<Tensor>& expected,
                       double tolerance = 1e-5) {
  call.outputs = expected.size();
  for (const bool fed : {false, true}) {
    INFO(call.op << " of opset " << call.opset << (fed ? ", fed" : ", stored"));
    const std::vector<Tensor> results = run_onnx(call, fed);
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK_THAT(difference(results[i], expected[i], tolerance), Catch::Matchers::Equals(""));
  }
}

}  // namespace pullback::testing
