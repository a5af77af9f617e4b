// The one op that branches, loops and runs of scalar ops become in a plan.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "pullback/op_def.hpp"

namespace pullback {

/// The inputs of its node are a branch's predicate, the carry, the sequences and the shared values.
/// A loop with a `source` then has that loop's tape, and, to replay it, its sequences and shared
/// values. The results are the carry, what is stacked and, if it `records`, the tape.
///
/// A body takes the carry, the slices, what is recalled and the shared values. That of a loop gives
/// the carry, what is stacked and what is recorded. It is lowered if its purpose says so, and
/// otherwise gets a program of its own.
struct Control {
  enum class Kind : std::uint8_t { block, branch, loop };

  Kind kind;
  /// What descriptions and errors call it.
  std::string_view name;
  /// A block's one, a branch's two, or a loop's body and then its condition, if it has one.
  std::vector<Subgraph> bodies = {};
  Types results = {};
  std::size_t carries = 0, sequences = 0, shared = 0, stacked = 0;
  /// The most trips. Without a condition, a loop takes that many.
  std::optional<std::int64_t> limit = {};
  bool reverse = false;

  bool records = false;
  /// Whether its tape may drop records, for readers to compute again.
  bool may_checkpoint = false;
  /// The loop whose trips it takes, from the last to the first, and which of its records it reads.
  std::shared_ptr<const Control> source = {};
  std::vector<std::size_t> recalled = {};

  bool has_condition() const { return kind == Kind::loop && bodies.size() > 1; }
  /// The results of the body that go on the tape.
  std::span<const Var> recorded() const;
};

Results apply_control(Graph& graph, const std::vector<Var>& inputs,
                      std::shared_ptr<const Control> control);

/// Null for a node of another op.
std::shared_ptr<const Control> control_of(const Node& node);

}  // namespace pullback
