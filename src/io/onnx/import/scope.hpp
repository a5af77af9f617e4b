// Converting the nodes of one ONNX graph or function body.
#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "io/onnx/import/value.hpp"
#include "io/onnx/proto.hpp"

namespace pullback::onnx {

/// "Relu", or "com.example.Relu" outside the default domain.
std::string qualified_name(const std::string& domain, const std::string& name);

/// How messages refer to a node: by its name, or else by its first output.
std::string node_label(const NodeProto& node);

/// Throws if an input or output is declared as anything else.
void require_tensor(const ValueInfo& declared);

/// What all scopes of a model share.
struct Import {
  Graph graph;
  /// By qualified name.
  std::unordered_map<std::string, const FunctionProto*> functions;
  /// Copies of stored variables, each with the name that it takes if its original is dropped.
  std::vector<std::pair<std::string, std::string>> heirs;
  /// They are frozen last, so that nothing is folded over them.
  std::vector<std::string> frozen;
  /// The stored variables that a run may feed.
  std::set<std::string> optional;
  /// The constants that keep their names, so that they can be unfrozen.
  std::set<std::string> unfolded;
  /// The bytes that stand for INT4 or UINT4, which only quantisation may read.
  std::unordered_set<Var> of_4_bits;
  int depth = 0;
  /// How often nodes were converted again. With nesting, that could take exponential time.
  int retrials = 0, forks = 0;
  static constexpr int most_retrials = 1024, most_forks = 64;

  void count_retrial();

  /// `name`, with a number after it if it is taken or still to come.
  std::string free_name(const std::string& name) const;
  /// The rule that sees each node as it is built. It folds constants, and turns the settings that
  /// are known, symbols and all, into attributes, which leaves the nodes that computed them dead.
  std::function<Results(const Node&)> folding() const;
};

/// The values that nodes can name.
class Scope {
 public:
  /// The model's own graph. Only here do values give their names to variables.
  Scope(Import& import, const Opsets& opsets) : import_(import), opsets_(opsets) {}

  Import& import() const { return import_; }
  /// The version of a domain. Throws if none is imported.
  std::int64_t opset(const std::string& domain) const;
  /// The node's attributes, with those that refer to the function's call resolved.
  Attributes attributes(const NodeProto& node) const;

  /// The value of that name, here or further out. None for an empty name.
  Var operator[](const std::string& name) const;
  const Value& find(const std::string& name) const;
  /// Whether a value of this scope is read by a node or a subgraph, or as an output.
  bool is_read(const std::string& name) const { return read_.contains(name); }
  void define(const std::string& name, Value value);

  /// Adds the initialisers and the nodes, once the inputs are defined, and returns the outputs.
  Values add_graph(const GraphProto& graph);
  /// The same for a graph in an attribute, on these arguments.
  Values add_subgraph(const GraphProto& graph, const Values& arguments) const;

 private:
  void add_nodes(const std::vector<NodeProto>& nodes, std::span<const ValueInfo> outputs);
  void add_in_order(std::span<const NodeProto* const> nodes, std::span<const ValueInfo> outputs);
  /// Adds an If whose branches differ in rank, and the nodes that depend on it.
  void fork(std::span<const NodeProto* const> nodes, std::span<const ValueInfo> outputs);
  void add_initializer(const NamedTensor& stored);
  void add_node(const NodeProto& node);
  void define_outputs(const NodeProto& node, const Values& results);
  Values add_function(const FunctionProto& function, const NodeProto& call) const;

  Import& import_;
  const Opsets& opsets_;
  const Scope* outer_ = nullptr;
  /// Within a function: the attributes of its call.
  const Attributes* arguments_ = nullptr;
  std::unordered_map<std::string, Value> values_;
  std::set<std::string> read_;
  decltype(GraphProto::unreadable) unreadable_;
  /// Within a fork, whether outputs must have the ranks that they are declared with.
  bool checks_ranks_ = false;
};

}  // namespace pullback::onnx
