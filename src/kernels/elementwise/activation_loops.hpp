// Smooth activations and their gradients, each as one SIMD loop over float32 or float64.
#pragma once

#include "pullback/dtype.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// An element's result does not depend on its position.
struct ActivationLoops {
  Loop gelu, tanh_gelu, silu;
  /// (dy, x): dy times the slope at x.
  Loop gelu_backward, tanh_gelu_backward, silu_backward, tanh_backward, sigmoid_backward;
};

/// The loops for that dtype on the SIMD target in use.
const ActivationLoops& activation_loops(DType dtype);

}  // namespace pullback::kernels
