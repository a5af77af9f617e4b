// Who will read each variable of a rewrite's target, once all of its source is copied.
#pragma once

#include <vector>
#include "graph/data.hpp"

namespace pullback::detail {

class Readers {
 public:
  /// How often each variable of the source is read, by id.
  explicit Readers(std::vector<int> source_uses) : source_uses_(std::move(source_uses)) {}

  /// A node of the source is being copied as this one.
  void begin(const Node& copy);
  /// A variable of the source has its counterpart.
  void record(Var from, Var to);

  /// Whether the value is computed for something else too, so that a rule which reads past its
  /// producer saves no work.
  bool is_needed_elsewhere(const Node& node, std::size_t input);

 private:
  struct Entry {
    /// The reads by nodes of the source that are still to come, and as an output.
    int pending = 0;
    /// Its latest read in `reads_`.
    std::uint32_t latest = detail::no_node;
  };
  /// By a node of the target, which a rule may have replaced. Those of one variable form a list.
  struct Read {
    std::uint32_t node, earlier;
  };
  Entry& of(Var variable);

  std::vector<int> source_uses_;
  std::vector<Entry> entries_;
  std::vector<Read> reads_;
  std::vector<Var> reached_;
  std::size_t listed_nodes_ = 0;
};

}  // namespace pullback::detail
