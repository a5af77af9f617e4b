// One node, as its exporter sees it, and the ONNX operators that take its place.
#pragma once

#include <deque>

#include "graph/body.hpp"
#include "io/onnx/proto.hpp"

namespace pullback::onnx::exporting {

/// The op of a node that stands for one ONNX node. Exporters build such nodes among ordinary ones,
/// which are then exported in turn.
struct Operator : OpDef {
  std::string type;
  /// Those that are `std::monostate` become keys of the node's metadata.
  Attributes attributes;
  /// By attribute. Each takes the operator's own arguments, then the node's last `captures` inputs.
  std::map<std::string, Subgraph> bodies;
  std::size_t captures = 0;
  /// Instead of all that: why a node of the op `name` cannot be exported.
  std::string refusal;
};

/// Keeps operators alive for as long as the graphs that have them.
class Operators {
 public:
  /// Adds a node with results of these types. An extent of -1 is one that depends on the data.
  Results add(Graph& graph, Operator definition, std::vector<Var> inputs, Types results);
  /// The operator of a node that was added that way, or null.
  static const Operator* of(const Node& node);

 private:
  std::deque<Operator> all_;
};

class Call : public Node {
 public:
  Call(const Node& node, Operators& operators) : Node(node), operators_(&operators) {}

  /// The dtype that the op computes in, which is that of its values. None if it has no values.
  std::optional<DType> value_dtype() const;
  Types result_types() const;

  /// An ONNX node with the same results as this one. An input may be none.
  Results emit(std::string type, std::vector<Var> inputs, Attributes attributes = {}) const;
  /// An ONNX node with results of other types.
  Var emit_as(Type result, std::string type, std::vector<Var> inputs,
              Attributes attributes = {}) const;
  Results emit_all(Types results, std::string type, std::vector<Var> inputs,
                   Attributes attributes = {}) const;
  /// An ONNX node that has the closure's bodies in the attributes `names`.
  Results emit_with_bodies(std::string type, std::vector<Var> inputs, const Closure& closure,
                           const std::vector<std::string>& names, Attributes attributes = {}) const;

  /// The op in float32, int32 or int64, with its results cast back. uint64 keeps its bits, which
  /// serves to move and to wrap, but not to compare.
  Results in_wider_dtype() const;

  /// Extents or axes as an input.
  Var list(const Shape& items) const;
  Var list(const Ints& items) const { return list(to_shape(items)); }
  /// One extent as a scalar.
  Var scalar(const Dim& dim, DType dtype = int64) const;
  /// A setting that is a list, from the attribute or the input; none if it is not given.
  Var setting(std::string_view name) const;
  /// Whether a number loses nothing that matters in an attribute, where ONNX stores float32.
  bool fits_attribute(double number) const;

 private:
  Operators* operators_;
};

}  // namespace pullback::onnx::exporting
