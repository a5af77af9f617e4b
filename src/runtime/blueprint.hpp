// What the plans for one signature have in common, whatever the sizes of their inputs.
#pragma once

#include <mutex>

#include "core/lru_cache.hpp"
#include "lowering/parts/appending.hpp"
#include "lowering/parts/outline.hpp"
#include "pullback/interpreter.hpp"

namespace pullback {

class Blueprint {
 public:
  struct Stored {
    std::shared_ptr<detail::Storage> storage;
    bool is_updated;
  };

  /// It serves all sizes of the symbols that the signature gives none.
  Blueprint(GraphData& graph, const Signature& signature, const InterpreterOptions& options,
            bool may_append);

  bool is_outdated() const;

  /// The outline's inputs are the feeds, then these.
  std::vector<Stored> stored;
  /// Its outputs are the signature's, then the next values of these.
  std::vector<Update> updates;
  std::shared_ptr<const Outline> outline;
  /// For `check_sizes`, if the outline has been simplified.
  std::optional<Graph> checks;
  std::vector<Appending> appendings;
  /// How many rules have fired on it.
  std::int64_t rules = 0;

 private:
  Graph copy_model(const Signature& signature, std::vector<Replacement>& replacements);

  GraphData& graph_;
  std::uint64_t revision_;
  /// Those that the outline has copied or folded. A graph that shares them may train them.
  Weights named_constants_;
  std::uint64_t constants_version_ = 0;
};

/// Those of a graph's latest signatures. Threads may share it.
class Blueprints {
 public:
  Blueprints(std::shared_ptr<GraphData> graph, InterpreterOptions options)
      : graph_(std::move(graph)), options_(std::move(options)) {}

  GraphData& graph() const { return *graph_; }
  /// One that is not outdated.
  std::shared_ptr<const Blueprint> get(Signature signature, bool may_append);

 private:
  struct Entry {
    Signature signature;
    bool may_append;
    std::weak_ptr<const Blueprint> blueprint;
    /// Only a blueprint with symbols can serve other sizes, so others last as long as their plans.
    std::shared_ptr<const Blueprint> kept;
  };

  std::shared_ptr<GraphData> graph_;
  InterpreterOptions options_;
  std::mutex mutex_;
  LruCache<Entry> known_{16};
};

}  // namespace pullback
