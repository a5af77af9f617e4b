// A sample of an op as a graph, with its feeds.
#pragma once

#include <stdexcept>

#include "pullback/interpreter.hpp"
#include "pullback/op_def.hpp"

namespace pullback::op_check {

/// A failed check. It is no Error, so that it cannot pass for the op's refusal of a sample.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Inputs : std::uint8_t { fed, constant, symbolic };

inline bool is_real(Var variable) { return variable.exists() && is_floating(variable.dtype()); }

/// The sample with its floating-point values rounded to `precision` and stored as `dtype`.
Sample converted(Sample sample, DType precision, DType dtype);

struct SampleCall {
  SampleCall(const OpDef& op, const Sample& sample, Inputs kind);

  /// Makes the op's results the graph's outputs.
  SampleCall& apply(const OpDef& op, const Sample& sample);

  /// The floating-point inputs that are not settings.
  std::vector<Var> variables(const OpDef& op) const;

  /// Makes the gradients outputs too. The cotangents are the results themselves, which vary.
  SampleCall& add_gradients(const OpDef& op);

  /// Runs a model with the same inputs, and compares the inferred types with the results.
  std::vector<Tensor> run(bool optimize, const Graph& model) const;
  /// Runs a copy, so that state starts afresh.
  std::vector<Tensor> run(bool optimize) const { return run(optimize, graph.clone()); }

  Graph graph;
  std::vector<Var> inputs;
  Feeds feeds;
};

}  // namespace pullback::op_check
