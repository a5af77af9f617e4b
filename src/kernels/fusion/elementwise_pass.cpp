#include "kernels/fusion/elementwise_pass.hpp"

#include <algorithm>

#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

ElementwisePass::ElementwisePass(std::vector<ElementwiseFormula> formulas) {
  for (ElementwiseFormula& formula : formulas) {
    // A few instructions hide behind the time that memory takes.
    cost_ =
        std::max(cost_, 1 + (std::ssize(formula.instructions) + std::ssize(formula.stores)) / 5);
    count_ = std::max(count_, programs_.emplace_back(std::move(formula)).last_number() + 1);
  }
}

void ElementwisePass::operator()(const Buffers& buffers) const {
  // Tasks are whole vectors and cache lines.
  constexpr std::int64_t block = 256;
  if (count_ <= block) return run(buffers, 0, count_);
  parallel_for(divide_up(count_, block), block * cost_, [&](std::int64_t begin, std::int64_t end) {
    run(buffers, begin * block, std::min(end * block, count_));
  });
}

}  // namespace pullback::kernels
