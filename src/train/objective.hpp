// What training and evaluation share: scalars that are computed again for each batch.
#pragma once

#include <span>
#include <vector>

#include "pullback/interpreter.hpp"

namespace pullback {

/// The variables of one kind that a run of `roots` reads, in their graph's order.
std::vector<Var> needed_by(const std::vector<Var>& roots, VarKind kind);

/// Scalars and updates of a graph, with a plan for each of the latest batch shapes.
class Objective {
 public:
  Objective(const std::vector<Var>& scalars, std::vector<Update> updates,
            const InterpreterOptions& options);

  /// What a batch holds.
  const std::vector<Var>& inputs() const { return signature_.inputs; }

  /// Checks a batch and plans for its shapes, unless that has been done.
  Plan& prepare(std::span<const Tensor> batch);

  /// The scalars, which the next run overwrites. Known shapes cost no allocation.
  std::span<const Tensor> run(std::span<const Tensor> batch);

 private:
  struct Prepared {
    std::vector<Ints> shapes;
    Plan plan;
  };
  bool fits(const Prepared& prepared, std::span<const Tensor> batch) const;
  Prepared plan_for(std::span<const Tensor> batch);

  Interpreter interpreter_;
  Signature signature_;
  /// The most recently used comes last.
  std::vector<Prepared> plans_;
  std::vector<Tensor> results_;
};

}  // namespace pullback
