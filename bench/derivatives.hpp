// The cases of the table of derivatives. jax_derivatives_engine.py and casadi_engine.py have the
// same.
#pragma once

#include <pullback/pullback.hpp>

namespace pullback::bench {

/// A graph with its outputs set, and a value for each of its inputs.
struct DerivativeCase {
  Graph graph;
  std::vector<Tensor> inputs;
  /// The numbers by which the engines' results are compared.
  std::function<std::vector<double>(const Tensor&)> summary = &Tensor::to_vector<double>;
};

DerivativeCase build_derivative(const std::string& name);

}  // namespace pullback::bench
