// A branch or a loop while a plan is made of it.
#pragma once

#include <deque>

#include "lowering/loops/control.hpp"
#include "pullback/ops/control.hpp"

namespace pullback {

struct ControlRegion {
  enum class Source : std::uint8_t { carry, slice, tape, shared };

  /// One input of each body.
  struct Argument {
    Source source;
    /// The first carry, the sequence or the shared value.
    Var outer = {};
    /// The result that is the next carry, or that of `writer` which is on the tape.
    std::size_t result = 0;
  };

  /// One output of a branch, or of a loop's body.
  struct Result {
    /// The variables of the graph that stand for it and are needed.
    Vars outer = {};
    bool is_recorded = false;
  };

  /// The node in whose place it runs.
  Node node;
  Control::Kind kind;
  std::string_view name;
  std::vector<Subgraph> bodies = {};
  Var predicate = {};
  std::vector<Argument> arguments = {};
  std::vector<Result> results = {};
  std::optional<std::int64_t> limit = {};
  bool reverse = false;
  /// The loop whose trips it takes backwards.
  ControlRegion* writer = nullptr;
  bool has_readers = false;

  bool has_condition() const { return kind == Control::Kind::loop && bodies.size() > 1; }
  /// Whether a run has to do it.
  bool is_needed() const;
  /// By argument: whether the results that are needed depend on it, over any number of trips.
  std::vector<bool> needed_arguments() const;
};

/// In the order of their nodes. They point to each other.
using ControlRegions = std::deque<ControlRegion>;

/// Adds the regions of a node whose shapes are known, if it is a branch or a loop. All their
/// results count as needed.
void add_regions(const Node& node, ControlRegions& regions);

/// Lets each loop or branch that repeats the course of an earlier one give its results from that
/// one.
void join_repeated_loops(ControlRegions& regions);

/// Puts on a tape what one scan stacks only for others to read backwards. `is_read_plainly` tells,
/// by id, which variables are read other than by regions.
void record_on_tapes(ControlRegions& regions, std::vector<bool> is_read_plainly);

}  // namespace pullback
