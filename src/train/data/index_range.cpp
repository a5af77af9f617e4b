#include "train/data/index_range.hpp"

#include <array>

#include "core/fail.hpp"
#include "graph/data.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "kernels/elementwise/vector_loops.hpp"

namespace pullback {
namespace {

// The input that has the same elements as these integers, if there is one.
Var input_behind(Var indices) {
  while (is_integer(indices.dtype())) {
    const Node node = indices.producer();
    if (!node) return indices.kind() == VarKind::input ? indices : Var();
    const bool widens = node.is(op::cast) && indices.dtype() == int64;
    // A shift of labels leaves out the first, which ought to be one all the same.
    if (!widens && !node.op().traits.view && !node.is(op::pad)) break;
    indices = node.input();
  }
  return {};
}

}  // namespace

void IndexRange::require(const Tensor& values, RowNumbers numbers) const {
  constexpr std::int64_t block = 256;
  std::array<std::int64_t, block> indices{};
  const Loop widen = kernels::cast_loop(values.dtype(), int64);
  for (std::int64_t first = 0; first < values.size(); first += block) {
    const std::int64_t length = std::min(block, values.size() - first);
    const void* source =
        static_cast<const std::byte*>(values.data()) + first * size_of(values.dtype());
    widen(&source, indices.data(), length);
    for (std::int64_t i = 0; i < length; ++i) {
      const std::int64_t index = indices[i];
      if ((index >= (is_label ? 0 : -count) && index < count) || index == ignored) continue;
      fail("the {} {} in row {} is out of range for {} {}. Use 0 to {}.",
           is_label ? "label" : "index", index, row_of(values, first + i, numbers), count,
           is_label ? "classes" : "embeddings", count - 1);
    }
  }
}

std::vector<IndexRange> index_ranges(Var loss) {
  const std::vector<bool> live = live_variables(loss.graph(), {&loss, 1});
  std::vector<IndexRange> ranges;
  for (const Node& node : loss.graph().nodes()) {
    const bool is_label = node.is(op::softmax_cross_entropy) || node.is(op::nll_loss);
    if (!live[Access::id(node.output())] || !(is_label || node.is(op::embedding))) continue;
    const Var input = input_behind(node.input(1));
    const Dim& count = node.input().dim(is_label ? node.axis() : 0);
    if (!input.exists() || !count.is_constant()) continue;
    ranges.push_back({input, is_label, count.value()});
    if (is_label && node.has("ignore_index")) ranges.back().ignored = node.integer("ignore_index");
  }
  return ranges;
}

}  // namespace pullback
