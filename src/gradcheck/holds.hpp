// Keeps what passes no gradient at one value, so that differences see what gradients do.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

/// A value in a loop differs from trip to trip, so it cannot become an input. It goes through a
/// node that records it on each trip of a plan's first run, and replays it in later runs.
class Holds {
 public:
  Holds();
  Holds(const Holds&) = delete;
  Holds& operator=(const Holds&) = delete;
  ~Holds() = default;

  /// A copy of a float64 graph that holds the results of ops without a gradient and the settings
  /// of all ops, in bodies too. It must not outlive this object.
  Graph insert_into(const Graph& graph) const;

  /// Comes before each run. A trip that has no record yet keeps its own values, which become the
  /// record if `may_record`.
  void rewind(bool may_record) {
    ++run_;
    may_record_ = may_record;
  }

 private:
  Kernel kernel(const Binding& op) const;
  Results hold_around(const Node& node) const;

  OpDef op_;
  std::uint64_t run_ = 0;
  bool may_record_ = false;
};

}  // namespace pullback
