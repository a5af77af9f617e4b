// How much training a model has had. It is part of the model's metadata, so that any later
// trainer, in this process or another, goes on from there.
#pragma once

#include <memory>

#include "graph/data.hpp"

namespace pullback {

class History {
 public:
  enum Count : std::uint8_t {
    steps,
    /// Those begun, which decides the order of the rows.
    epochs,
    /// The runs that have drawn random numbers.
    draws,
  };
  static constexpr std::int64_t most = std::int64_t{1} << 53;

  /// Of this very graph, which it keeps alive. Throws if an entry is no count.
  explicit History(const Graph& model);

  /// 0 without an entry.
  std::int64_t get(Count count) const;
  void set(Count count, std::int64_t value);
  /// Keeps the next `set` of each count from allocating, so that it cannot fail after a step.
  void reserve();

  const Metadata& metadata() const { return model_->metadata; }

 private:
  std::shared_ptr<GraphData> model_;
  /// The entries that the model has yet to get.
  Metadata spare_;
};

}  // namespace pullback
