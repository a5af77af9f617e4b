// Finding out where a NaN or an infinity came from.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "pullback/graph.hpp"

namespace pullback {

/// The batch brought it, in the tensor of that number.
struct NonFiniteInput : Error {
  NonFiniteInput(const Error& error, std::size_t position) : Error(error), input(position) {}
  std::size_t input;
};

/// A parameter held it before the batch came.
struct NonFiniteWeight : Error {
  explicit NonFiniteWeight(const Error& error) : Error(error) {}
};

/// How such messages end.
inline constexpr std::string_view gradient_advice =
    "An earlier gradient was not finite, or a step was too long. With gradients checked "
    "(check_gradients, or --check-gradients), the step at fault names its op.";

/// Runs `result` again, node by node and storing nothing. If it is not finite, throws an Error that
/// calls it `what` and names the op at fault. Returns if it is finite, or cannot be run.
void report_non_finite(std::string_view what, Var result, const std::vector<Var>& inputs,
                       std::span<const Tensor> batch, int threads);

}  // namespace pullback
