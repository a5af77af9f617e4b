// Taking back what was added to a graph.
#pragma once

#include "graph/data.hpp"

namespace pullback {

/// Removes everything that is added to the graph during its life, unless it is committed.
class Transaction {
 public:
  explicit Transaction(const Graph& graph);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit() { committed_ = true; }

  /// Commits only what `results` need, and renews those handles. Other handles to new variables
  /// become invalid.
  void commit_only(std::span<Var> results);

  /// Whether the variable was added during this transaction.
  bool is_new(Var variable) const { return Access::id(variable) >= variables_; }
  std::vector<Var> new_variables() const;

 private:
  void truncate();

  GraphData& graph_;
  std::size_t variables_, nodes_, symbols_;
  std::uint64_t revision_;
  std::int64_t next_stream_;
  bool committed_ = false;
};

}  // namespace pullback
