// What plans compute from weights alone, such as packed matrices. Plans for other shapes, and
// interpreters on other threads, find the same values here and do not compute or hold them again.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "graph/data.hpp"
#include "lowering/parts/outline.hpp"

namespace pullback::detail {

/// How a value follows from weights and constants. Equal recipes are one object.
struct Recipe;

/// The results of one call of a prologue.
struct DerivedValue {
  std::vector<std::shared_ptr<std::byte>> results;
  std::vector<std::shared_ptr<const Storage>> weights;
  /// The `version_of` the weights that the results were computed from.
  std::optional<std::uint64_t> version;
  /// Those of the prologue that it was first made for, by which other plans find it.
  std::shared_ptr<const std::vector<std::shared_ptr<const Recipe>>> recipes;
};

/// Versions only grow, so their sum changes whenever one does.
std::uint64_t version_of(std::span<const std::shared_ptr<const Storage>> weights);

class DerivedValues {
 public:
  /// The one that the graph's plans share.
  static std::shared_ptr<DerivedValues> of(GraphData& graph);

  /// For each call of the prologue: its value, or null if only other calls of the prologue read its
  /// results. A value lives as long as a plan has it.
  std::vector<std::shared_ptr<DerivedValue>> find(const Schedule& schedule, const Weights& inputs);

  /// Held while values are checked and computed.
  std::mutex& mutex() { return mutex_; }

 private:
  std::mutex mutex_;
  /// By their hashes.
  std::unordered_multimap<std::size_t, std::weak_ptr<const Recipe>> recipes_;
  /// By the numbers of the recipes of a call's results.
  std::map<std::vector<std::uint64_t>, std::weak_ptr<DerivedValue>> values_;
  /// How many recipes were left when those that are gone were last taken out.
  std::size_t swept_size_ = 0;
};

/// The weights that the prologue reads.
Weights prologue_weights(const Schedule& schedule, const Weights& inputs);

}  // namespace pullback::detail
