// A pattern, planned for one set of sizes: bound kernels, and the buffers between them. It has no
// memory of its own, so all parts that follow the pattern, and all plans with those sizes, share
// it.
#pragma once

#include <map>

#include "runtime/bound_call.hpp"
#include "runtime/derived_values.hpp"

namespace pullback {

struct BoundRoutine {
  struct Buffer {
    Schedule::Buffer::Place place;
    std::size_t bytes;
    /// The position of an input, or among the constants.
    std::size_t index;
    bool invariant;
  };
  /// Where a gather reads, or a scatter writes: along an axis of its first input, at its second.
  struct Places {
    bool is_scatter;
    std::int64_t axis, extent;
  };
  struct Call : BoundCall {
    /// The inputs, then the outputs.
    std::vector<std::size_t> buffers = {};
    std::size_t inputs = 0;
    /// Positions in that list: an output, and an input that may be the same memory.
    std::vector<std::pair<std::size_t, std::size_t>> overwrites = {};
    bool may_fail = false;
    /// A loop, a branch or a register program, which shows itself to an observer.
    bool is_control = false;
    /// For a scatter, only if it accepts all places that a gather does.
    std::optional<Places> places = {};
  };
  /// What the prologue makes of one part's weights.
  struct Use {
    std::vector<std::shared_ptr<detail::DerivedValue>> values;
    Weights weights;
  };
  struct Result {
    std::size_t buffer;
    DType dtype;
    Ints shape;
  };
  /// Where a shape depends on a value, the routine ends, with that value among its results.
  struct Stop {
    Graph graph;
    /// The routine's results: the settings that stopped it, then other values that the rest reads.
    std::vector<Var> frontier;
    std::size_t settings;

    /// The rest for those settings. It takes the graph's inputs, then the frontier's other values.
    Graph rest(std::span<const Tensor> values) const;
  };

  /// Of a lowered graph, for a part with each of those weights.
  BoundRoutine(Graph lowered, const std::vector<bool>& replaces, std::span<const Weights> weights,
               const InterpreterOptions& options, detail::DerivedValues& derived);

  /// About what it keeps: its constants, its kernels' tables and what register programs hold.
  std::size_t footprint() const;

  std::vector<Buffer> buffers;
  std::vector<Tensor> constants;
  /// The first `prologue` of them run only when weights have changed.
  std::vector<Call> calls;
  std::size_t prologue = 0;
  std::vector<Use> uses;
  std::vector<Result> results;
  std::optional<Stop> stop;
  std::size_t held_bytes = 0;
  bool has_bodies = false;
};

/// The routines that some plan has, for others that never run at the same time to share.
class Routines {
 public:
  /// Null until someone sets it, and again once no plan has the routine.
  std::weak_ptr<const BoundRoutine>& find(const Outline::Pattern& pattern, Ints sizes);

 private:
  std::map<std::pair<const Outline::Pattern*, Ints>, std::weak_ptr<const BoundRoutine>> known_;
  std::size_t swept_size_ = 0;
};

}  // namespace pullback
