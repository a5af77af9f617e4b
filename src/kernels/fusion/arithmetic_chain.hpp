// A run of plain floating-point arithmetic, such as an optimiser's update or a stencil, on an
// accumulator machine. The accumulator is most of the vector registers, so one dispatch serves many
// elements and most intermediate values are never stored. Each step rounds as its loop does.
#pragma once

#include <optional>
#include <span>

#include "kernels/fusion/elementwise_formula.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// Where the elements of a value lie.
enum class ChainLayout : std::uint8_t {
  /// One for each element of the run.
  stream,
  /// Room for the accumulator, which serves each block of the run in turn.
  block,
  /// One for all.
  scalar,
};

struct ChainStep {
  /// What becomes of the accumulator. In a `reverse_` form it is the second operand.
  enum class Operation : std::uint8_t {
    load,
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
    /// Adds or subtracts the rounded product of `value` and `factor`.
    add_multiple,
    sub_multiple,
    neg,
    abs,
    sqrt,
    relu,
    round,
    square,
    store,
    end,
  };
  /// One jump tells the operation, and whether its operand is a scalar.
  static constexpr std::uint8_t code_of(Operation operation, bool is_scalar = false) {
    return static_cast<std::uint8_t>(2 * static_cast<int>(operation) + (is_scalar ? 1 : 0));
  }

  std::uint8_t code;
  /// `factor` is a scalar.
  std::uint8_t value = 0, factor = 0;
  /// What to `and` an element's index with: 0 for a block, else all ones.
  std::int8_t mask = 0;
};

/// The most bytes in the accumulator, on any SIMD target.
inline constexpr std::int64_t chain_block_bytes = 1024;

/// The dtype in which the machine can take the place of this loop, if it can.
std::optional<DType> chain_dtype(Loop loop);

/// The steps for instructions of one such dtype, given the layout of each value. A value with the
/// layout `block` is stored only if a step loads it.
std::vector<ChainStep> as_chain(std::span<const ElementwiseFormula::Instruction> instructions,
                                std::span<const ChainLayout> layouts);

/// Runs the steps over `count` elements of the values.
using ChainRunner = void (*)(const ChainStep* steps, const void* const* values, std::int64_t count);

/// The machine for float32 or float64 on the SIMD target in use.
ChainRunner chain_runner(DType dtype);

}  // namespace pullback::kernels
