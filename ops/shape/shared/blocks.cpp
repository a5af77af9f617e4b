#include "ops/shape/shared/blocks.hpp"

#include <algorithm>

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"

namespace pullback::ops {
namespace {

Dim whole_blocks(const Shape& shape, std::int64_t axis, const Dim& block) {
  if (differ(shape[axis] % block, 0)) {
    fail("axis {} of {} has extent {}, which is not a multiple of {}.", axis, shape, shape[axis],
         block);
  }
  return shape[axis] / block;
}

// `block` has one entry for each axis, with 0 for those that are not spatial. The places within a
// block join the axis `target`, before or after its own index.
BlockMove block_move(const Shape& shape, bool shape_is_space, const Ints& block,
                     std::int64_t target, bool places_first) {
  BlockMove move{.space = shape, .merged = shape};
  Dim volume = 1;
  for (const std::int64_t side : block) volume = volume * std::max<std::int64_t>(side, 1);
  if (shape_is_space) {
    move.merged[target] = shape[target] * volume;
  } else {
    move.space[target] = whole_blocks(shape, target, volume);
  }
  Ints places;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    move.perm.push_back(std::ssize(move.split));
    if (block[axis] == 0) {
      move.split.push_back(move.space[axis]);
      continue;
    }
    if (shape_is_space) {
      move.merged[axis] = whole_blocks(shape, axis, block[axis]);
    } else {
      move.space[axis] = shape[axis] * block[axis];
    }
    move.split.insert(move.split.end(), {move.merged[axis], block[axis]});
    places.push_back(std::ssize(move.split) - 1);
  }
  move.perm.insert(move.perm.begin() + target + (places_first ? 0 : 1), places.begin(),
                   places.end());
  return move;
}

}  // namespace

Var BlockMove::from_space(Var x) const { return reshape(permute(reshape(x, split), perm), merged); }

Var BlockMove::to_space(Var x) const {
  return reshape(permute(reshape(x, permuted(split, perm)), inverse(perm)), space);
}

std::vector<AttrSpec> depth_schema() {
  return {{"block", AttrType::integer, 2},
          {"mode", AttrType::text, "DCR", {"DCR", "CRD"}},
          layout_attr()};
}

Attrs depth_attrs(const SpaceToDepthOptions& options) {
  return {{"block", options.block}, {"mode", options.mode}, {"layout", options.layout}};
}

BlockMove depth_move(const Node& op, bool input_is_space) {
  const Var x = op.input();
  require_min_rank(x, "x", 3);
  Ints block(x.rank(), count_attr(op, "block"));
  block[0] = block[channel_axis(op)] = 0;
  return block_move(x.shape(), input_is_space, block, channel_axis(op),
                    op.choice<BlockOrder>("mode") == BlockOrder::DCR);
}

BlockMove batch_move(const Node& op, const Shape& shape, bool shape_is_space) {
  Ints block(shape.size());
  std::ranges::copy(op.integers("block"), block.begin() + 1);
  return block_move(shape, shape_is_space, block, 0, true);
}

Ints block_axes(const Node& op) {
  const Ints& block = op.integers("block");
  if (std::ranges::any_of(block, [](std::int64_t side) { return side < 1; })) {
    fail("block is {}, but each side must be at least 1.", block);
  }
  require_min_rank(op.input(), "x", std::ssize(block) + 1);
  Ints axes = all_axes(std::ssize(block) + 1);
  axes.erase(axes.begin());
  return axes;
}

}  // namespace pullback::ops
