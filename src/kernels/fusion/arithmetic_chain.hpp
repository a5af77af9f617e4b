// A formula of plain float32 arithmetic, such as an optimiser's update, on an accumulator machine.
// The accumulator is eight vector registers, so one dispatch serves many elements and most
// intermediate values are never stored. Each step rounds as its loop does.
#pragma once

#include <span>

#include "kernels/fusion/elementwise_formula.hpp"

namespace pullback::kernels {

struct ChainStep {
  /// What becomes of the accumulator. In a `reverse_` form it is the second operand.
  enum class Operation : std::uint8_t {
    add,
    sub,
    reverse_sub,
    mul,
    div,
    reverse_div,
    maximum,
    reverse_maximum,
    minimum,
    reverse_minimum,
    relu_backward,
    reverse_relu_backward,
    neg,
    abs,
    sqrt,
    relu,
  };
  /// A value, and what to `and` an element's index with: 0 where one block serves for all.
  struct Operand {
    std::int32_t value = -1;
    std::int32_t mask = 0;
  };

  Operation operation;
  /// Loaded before, combined with, and stored after the operation; each unless its value is -1.
  Operand load, other, store;
};

/// The most elements in the accumulator, on any SIMD target.
inline constexpr std::int64_t longest_chain_block = 128;

/// The steps of a formula, or none if it has other loops.
std::vector<ChainStep> as_chain(const ElementwiseFormula& formula);

/// Runs the steps over as many whole blocks as `count` has, and returns how many elements that is.
using ChainRunner = std::int64_t (*)(std::span<const ChainStep> steps, const void* const* values,
                                     std::int32_t count);
ChainRunner chain_runner();

}  // namespace pullback::kernels
