// Tensors, ops and text that reach every corner of the file formats.
#pragma once

#include <array>
#include <random>

#include "pullback/io.hpp"
#include "pullback/op_def.hpp"

/// One tensor of random bits per dtype, under the dtype's name.
inline pullback::NamedTensors random_tensors(const pullback::Ints& shape) {
  using namespace pullback;
  std::mt19937 random(1);
  NamedTensors tensors;
  for (int i = 0; i <= static_cast<int>(float64); ++i) {
    Tensor tensor(static_cast<DType>(i), shape);
    for (auto& byte :
         std::span(static_cast<std::uint8_t*>(tensor.mutable_data()), tensor.byte_size())) {
      byte = static_cast<std::uint8_t>(random() % (tensor.dtype() == boolean ? 2 : 256));
    }
    tensors.emplace(to_string(tensor.dtype()), tensor);
  }
  return tensors;
}

/// A graph file with these members.
inline std::string graph_text(const std::string& members) {
  return R"({"format": "pullback", "version": 1, )" + members + "}";
}

/// `probe` has an attribute of every type, and any number of results with its first input's type.
/// `relay` has one such result and no attributes. `sieve` has a result whose extent is a fresh
/// symbol.
inline void register_probe_ops() {
  using namespace pullback;
  using enum AttrType;
  const auto add = [](OpDef op) {
    op.traits.view = true;
    op.no_gradient = "It is never run.";
    return &register_op(std::move(op));
  };
  [[maybe_unused]] static const std::array ops = {
      add({.name = "test.probe",
           .inputs = {{"x"},
                      {"y", Role::value, Arity::optional},
                      {"z", Role::value, Arity::optional}},
           .attrs = {{"flag", flag, false},
                     {"integer", integer, 3},
                     {"number", number, 0.0},
                     {"text", text, ""},
                     {"layout", text, "NCHW", {"NCHW", "NHWC"}},
                     {"dtype", dtype, Attr()},
                     {"dim", dim, Attr()},
                     {"integers", integers, 1},
                     {"numbers", numbers, Attr()},
                     {"dims", dims, Attr()},
                     {"body", graph, Attr()}},
           .infer =
               [](const Inference& node) {
                 return Types(std::max<std::size_t>(node.requested_outputs(), 1),
                              {node.input().dtype(), node.input().shape()});
               }}),
      add({.name = "test.relay",
           .inputs = {{"x"}},
           .infer = [](const Inference& node) { return Types{node.input().type()}; }}),
      add({.name = "test.sieve", .inputs = {{"x"}}, .infer = [](const Inference& node) {
             return Types{{node.input().dtype(), {node.fresh_dim()}}};
           }})};
}

/// A model whose output is a parameter "w".
inline pullback::Graph graph_of_size(std::int64_t count, double value = 1) {
  using namespace pullback;
  Graph graph;
  graph.set_outputs({graph.parameter("w", Tensor::full(float32, {count}, value))});
  return graph;
}
