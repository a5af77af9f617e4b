// One ONNX graph while it is written: its nodes, and the names of the values and extents in it.
#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "io/onnx/export/call.hpp"

namespace pullback::onnx::exporting {

/// The domain of the nodes that stand for refusals. They have the attribute `reason`.
inline constexpr std::string_view refused_domain = "refused";

/// What all graphs of a model share.
struct Export {
  const Graph& source;
  Operators operators;
  std::unordered_set<std::string> names;
  std::vector<NamedTensor> initializers;
  /// The symbols that mean the same throughout a run.
  std::set<std::string> input_symbols;
};

class Scope {
 public:
  /// The model's graph, with unused nodes and without initialisers.
  static GraphProto write_main(Export& model);

 private:
  // An element of the shape of a value or, if `is_list`, of the value itself.
  struct Extent {
    std::string value;
    std::int64_t index;
    bool is_list = false;
  };

  Scope(Export& model, const Graph& graph, Scope* outer, std::string label);
  GraphProto write(const std::string& name, std::span<const std::string> captures);
  void add_input_symbols();
  void note_symbols(Var variable);
  void add_operator(const Node& node, const Operator& op);
  ValueInfo describe(const std::string& name, Var variable) const;

  std::string new_name(const std::string& stem);
  /// The name that a variable gets, and the name by which it is read.
  const std::string& define(Var variable);
  std::string operator[](Var variable);
  std::string add(std::string type, std::vector<std::string> inputs, Attributes attributes = {});
  std::string constant(const Tensor& value);

  // In extents.cpp. Each gives the name of a list of int64.
  std::string integers(const Ints& items);
  std::string dims(const Shape& items);
  std::string dim(const Dim& extent);
  std::string polynomial(const Dim& extent);
  std::string operation(char kind, const Dim& left, const Dim& right);
  std::string symbol(const std::string& name);

  Export& model_;
  Graph graph_;
  Scope* outer_;
  /// In a body: how messages refer to the model's node that it lies in.
  std::string label_;
  GraphProto proto_;
  std::unordered_map<Var, std::string> names_;
  std::map<std::string, Extent> sources_;
  /// Symbols that inputs have only within expressions, in terms of those in `sources_`.
  Bindings solved_;
  /// What is computed already, by its text.
  std::unordered_map<std::string, std::string> extents_, constants_;
};

}  // namespace pullback::onnx::exporting
