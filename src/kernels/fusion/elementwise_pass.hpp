// A pass over memory: the boxes that make up its indices, each with its program. Boxes differ in
// where their operands lie, as the interior and the borders of a stencil do.
#pragma once

#include "kernels/fusion/elementwise_program.hpp"

namespace pullback::kernels {

class ElementwisePass {
 public:
  /// Between them, the formulas have each number from 0 up to their count. Where two have
  /// the same, the later one's result stands.
  explicit ElementwisePass(std::vector<ElementwiseFormula> formulas);

  std::int64_t count() const { return count_; }
  /// The work for an index, as `parallel_for` counts it.
  std::int64_t cost() const { return cost_; }

  /// Computes the indices with the numbers from `begin` up to `end`.
  void run(const Buffers& buffers, std::int64_t begin, std::int64_t end) const {
    for (const ElementwiseProgram& program : programs_) program.run(buffers, begin, end);
  }

  /// All indices, on the interpreter's threads.
  void operator()(const Buffers& buffers) const;

 private:
  std::vector<ElementwiseProgram> programs_;
  std::int64_t count_ = 0, cost_ = 1;
};

}  // namespace pullback::kernels
