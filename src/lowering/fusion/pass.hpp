// What one pass over memory computes. It grows backwards: it starts by storing a buffer that it
// reads, and each operation that joins it replaces the reads of its result by reads of its inputs.
#pragma once

#include "lowering/fusion/region.hpp"

namespace pullback {

class Pass {
 public:
  /// An input of a loop. Unless it has one element, or as many as the result, it is broadcast.
  struct Operand {
    std::size_t buffer;
    bool is_scalar = false;
    std::optional<Movement> broadcast = {};
  };

  Pass() = default;
  /// Over that many indices, which are at least one.
  explicit Pass(std::int64_t count);
  /// Over the indices of one piece of a stack, storing them all. What the pieces have in common is
  /// then computed once.
  Pass(std::size_t result, const Movement& stack, std::span<const std::size_t> inputs);

  std::int64_t count() const { return count_; }
  const std::vector<Region>& regions() const { return regions_; }

  /// Writes the element of `value` that has each index's number to that place in `target`.
  void store(std::size_t target, std::size_t value);

  /// Replace the reads of `result`. If they return false, the pass is of no further use.
  bool compute(std::size_t result, std::span<const Operand> operands, bool is_lazy);
  bool move(std::size_t result, const Movement& movement, std::span<const std::size_t> inputs);

  /// The last change. It lets the largest region, such as a stencil's interior, run first and as
  /// one long row. No result may then be the memory of an operand.
  void bridge_gaps();
  bool is_bridged() const { return is_bridged_; }

  /// How many elements of a buffer it reads, counting each time.
  std::int64_t reads_of(std::size_t buffer) const;
  /// Whether it reads no element of the buffer but the one with each index's number.
  bool reads_in_step(std::size_t buffer) const;
  /// The buffers that it reads.
  std::vector<std::size_t> sources() const;

  /// How many elements it has to copy one by one.
  std::int64_t scattered_elements() const;
  /// Whether it is within the limits of a formula, and walks through few enough buffers at once.
  bool is_small_enough() const;

 private:
  bool fit(std::size_t result, const Movement& movement);

  std::int64_t count_ = 0;
  std::vector<Region> regions_;
  bool is_bridged_ = false;
};

}  // namespace pullback
