// The stored variables of a graph, and their values between runs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pullback/io.hpp"

namespace pullback {

/// The variables of one kind that a run of `roots` reads, in their graph's order.
std::vector<Var> needed_by(const std::vector<Var>& roots, VarKind kind);

/// The parameters and the state.
std::vector<Var> changing_variables(const Graph& graph);

/// A copy of the graph whose stored variables keep one value with their originals.
Graph sharing_values(const Graph& graph);

/// The present values. They cost no memory until the variables change.
NamedTensors values_of(std::span<const Var> variables);

/// Gives each variable the value of its name.
void set_values(Graph& graph, const NamedTensors& values);

/// The value of a parameter or state, to write to before the next run.
Tensor& edit_value(Var variable);

/// Gives parameters and state their present values again when it ends, unless it is cancelled.
class [[nodiscard]] Rollback {
 public:
  explicit Rollback(std::span<const Var> variables);
  ~Rollback();
  Rollback(const Rollback&) = delete;
  Rollback& operator=(const Rollback&) = delete;

  void cancel() { values_.clear(); }

 private:
  std::vector<std::pair<Var, Tensor>> values_;
};

/// The position of the first NaN or infinity.
std::optional<std::int64_t> first_non_finite(const Tensor& values);

}  // namespace pullback
