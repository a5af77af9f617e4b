// What training and evaluation share: values that are computed again for each batch.
#pragma once

#include <span>
#include <vector>

#include "core/lru_cache.hpp"
#include "pullback/interpreter.hpp"

namespace pullback {

/// Outputs and updates of a graph, with a plan for each of the latest batch shapes.
class Objective {
 public:
  Objective(std::vector<Var> inputs, const std::vector<Var>& outputs, std::vector<Update> updates,
            const InterpreterOptions& options);

  /// What a batch holds.
  const std::vector<Var>& inputs() const { return signature_.inputs; }

  /// Checks a batch and plans for its shapes, unless that has been done.
  Plan& prepare(std::span<const Tensor> batch);

  /// The outputs, which the next run overwrites. Known shapes cost no allocation.
  std::span<const Tensor> run(std::span<const Tensor> batch) { return run(prepare(batch), batch); }
  /// The same, with what `prepare` gave for this batch.
  std::span<const Tensor> run(Plan& plan, std::span<const Tensor> batch);

 private:
  struct Prepared {
    std::vector<Ints> shapes;
    Plan plan;
  };
  bool fits(const Prepared& prepared, std::span<const Tensor> batch) const;
  Prepared plan_for(std::span<const Tensor> batch);

  Interpreter interpreter_;
  Signature signature_;
  /// Each plan holds an arena, so batches of ever new shapes must not keep theirs.
  LruCache<Prepared> plans_{8};
  std::vector<Tensor> results_;
};

}  // namespace pullback
