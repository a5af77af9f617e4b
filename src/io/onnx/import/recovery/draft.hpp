// A graph of a file while what its exporter did to the weights is undone.
#pragma once

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "io/onnx/proto.hpp"

namespace pullback::onnx {

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// "attn.out" and "weight" of "attn.out.weight".
std::string_view module_of(std::string_view name);
std::string_view leaf_of(std::string_view name);

/// Whether the name is `prefix` and then a number.
bool is_numbered(std::string_view name, std::string_view prefix);

/// One input of a node.
struct Use {
  const NodeProto* node;
  std::size_t input;

  bool is(std::initializer_list<std::string_view> operators) const {
    return is_among(node->op_type, operators);
  }
};

/// Holds the initialisers, at fixed addresses, until `finish`. Queries about nodes see the graph as
/// it was given.
class Draft {
 public:
  explicit Draft(GraphProto& graph);

  GraphProto& graph() const { return graph_; }
  /// The floating-point initialisers whose kind the file leaves open.
  std::vector<NamedTensor*> undecided();
  /// Null if there is no such initialiser, or no node that gives the value.
  NamedTensor* stored(const std::string& name) const;
  const NodeProto* producer(const std::string& name) const;
  /// Those in subgraphs too.
  const std::vector<Use>& uses(const std::string& name) const;
  /// The uses of the value and of its rearranged forms, other than for rearranging it.
  std::vector<Use> consumers(const std::string& name) const;

  /// Adds an initialiser, with a number after its name if that is taken.
  NamedTensor& store(std::string_view name, Tensor value);
  /// Adds a list of integers, or a node, and gives the name of the value.
  std::string integers(const Ints& values);
  std::string apply(std::string op, std::vector<std::string> inputs, Attributes attributes = {});
  /// Drops an initialiser, and lets `value` stand for it.
  void replace(NamedTensor& tensor, const std::string& value);

  /// Notes that an initialiser is a literal or a buffer.
  void fix(const NamedTensor& tensor) { fixed_.insert(tensor.name); }
  bool is_fixed(const NamedTensor& tensor) const { return fixed_.contains(tensor.name); }

  /// Brings the graph up to date, and gives the names of what was fixed.
  std::set<std::string> finish();

 private:
  void index(const GraphProto& graph);
  std::string claim(std::string_view name);

  GraphProto& graph_;
  std::deque<NamedTensor> tensors_;
  std::vector<NodeProto> added_;
  std::unordered_map<std::string, NamedTensor*> stored_;
  std::unordered_map<std::string, const NodeProto*> producers_;
  std::unordered_map<std::string, std::vector<Use>> uses_;
  /// Each name that is taken, with the last number that was put after it.
  std::unordered_map<std::string, int> names_;
  std::unordered_set<std::string> replaced_;
  std::set<std::string> fixed_;
};

}  // namespace pullback::onnx
