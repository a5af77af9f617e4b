// Improving the statements of a register program. None of this changes a bit of a result.
#pragma once

#include <span>
#include <vector>

#include "kernels/scalar/instruction.hpp"

namespace pullback::kernels::scalar {

/// An instruction while its program is written.
struct Statement {
  Variant variant;
  Register d = no_register, a = no_register, b = no_register, c = no_register;
  /// k; for a jump, a label.
  std::uint32_t immediate = 0;
  /// Whether a jump leads to it, or one comes before it.
  bool starts_block = false;
  /// Whether a later statement has taken over its work.
  bool is_absorbed = false;
};

struct Move {
  Register to, from;
  Lane lane;
};

/// By register: whether something reads it through its address.
using Exposed = std::vector<bool>;

/// For moves that happen at once at the end of a block, from values that end there: lets the block
/// compute what it can in the moves' targets, and removes those moves.
void compute_in_targets(std::span<Statement> block, std::vector<Move>& moves,
                        const Exposed& exposed);

/// Joins an add, sub or mul with the one that alone reads its result.
void join_arithmetic(std::span<Statement> statements, const Exposed& exposed);

/// Lets one statement compute the sine and the cosine of a value.
void pair_sines(std::span<Statement> statements, const Exposed& exposed);

/// Marks the operands that are still in a machine register.
void forward_recent_results(std::span<Statement> statements);

}  // namespace pullback::kernels::scalar
