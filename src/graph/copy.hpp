// Copying one graph into another. A node whose inputs change is inferred again, so a copy with
// bound symbols checks all that was unknown, and a copy through an interceptor is a rewrite.
#pragma once

#include "graph/data.hpp"

namespace pullback {

/// An empty graph with the seed and the metadata of `graph`; a body if that is one.
Graph empty_like(const Graph& graph);

struct CopyOptions {
  /// Substituted in input shapes and attributes.
  Bindings bindings;
  /// Off, copies get generated names, as for a body that is inlined.
  bool keep_names = true;
  /// Stored variables keep one value with their originals.
  bool share_storage = false;
  /// Gives the counterpart of an input or a stored variable, or none to have it copied.
  std::function<Var(Var)> leaf;
  /// Adjusts each attribute of each node.
  std::function<Attr(const Node&, const Attr&)> attr;
  /// Sees each variable with its counterpart.
  std::function<void(Var, Var)> on_copy;
};

class GraphCopier {
 public:
  GraphCopier(const Graph& source, Graph& target, CopyOptions options = {});

  /// Lets `to` stand for `from`, whose producer is then not copied.
  void map(Var from, Var to);

  /// Copies what `roots` need, in the source's order, and returns their counterparts.
  std::vector<Var> copy(std::span<const Var> roots);

  /// The same, with the declared updates of the state that they read, frozen or not.
  std::vector<Var> copy_with_updates(std::span<const Var> roots);

  /// Copies the inputs, the outputs and `also`, with updates, and makes the outputs the target's.
  void copy_model(std::span<const Var> also);

  /// The counterpart of a variable; none for none, or if it has not been copied.
  Var operator[](Var from) const;

 private:
  Var copy_leaf(Var leaf);
  void copy_node(const Node& node);
  void record(Var from, Var to);

  const Graph& source_;
  GraphData& target_;
  CopyOptions options_;
  /// By id, in pages that are made on demand, so that copying a small part of a large graph is
  /// cheap.
  static constexpr std::size_t page_size = 64;
  std::vector<std::vector<Var>> pages_;
  Override<std::function<bool(const std::string&)>> reserved_;
};

}  // namespace pullback
