#include "kernels/fusion/elementwise_program.hpp"

#include <algorithm>

namespace pullback::kernels {
namespace {

// No axis of a box but a sole one has the extent 1.
constexpr std::size_t most_box_axes = 64;

}  // namespace

std::int64_t ElementwiseProgram::indices_below(std::int64_t number) const {
  if (number <= first_number_) return 0;
  if (number > last_number_) return count_;
  std::int64_t rest = number - first_number_;
  if (last_number_ - first_number_ == count_ - 1) return rest;
  std::int64_t below = 0;
  for (const auto [extent, span, numbers] : axes_) {
    const std::int64_t steps = rest / numbers;
    if (steps >= extent) return below + extent * span;
    below += steps * span;
    rest -= steps * numbers;
  }
  return below + (rest > 0 ? 1 : 0);
}

inline std::byte* ElementwiseProgram::address(const Walk& walk, const Buffers& buffers,
                                              const std::int64_t* index) const {
  const void* const start = walk.source == Source::input    ? buffers.inputs[walk.position]
                            : walk.source == Source::output ? buffers.outputs[walk.position]
                                                            : &walk.bits;
  const std::int64_t* const strides = strides_.data() + walk.strides;
  std::int64_t offset = walk.offset + index[0] * strides[0];
  for (std::size_t axis = 1; axis < axes_.size(); ++axis) offset += index[axis] * strides[axis];
  return displaced(start, offset);
}

void ElementwiseProgram::copy(const Walk& walk, const Tile& tile, const void* source,
                              const void* target, bool is_store) const {
  CopyAxis box[most_box_axes];
  for (std::size_t axis = tile.axis; axis < axes_.size(); ++axis) {
    const std::int64_t extent = axis == tile.axis ? tile.steps : axes_[axis].extent;
    const std::int64_t strided = strides_[walk.strides + axis];
    const std::int64_t dense = walk.is_scalar ? 0 : axes_[axis].span * walk.element_size;
    box[axis] = is_store ? CopyAxis{extent, dense, strided} : CopyAxis{extent, strided, dense};
  }
  walk.copy(displaced(source, 0), displaced(target, 0), {box + tile.axis, box + axes_.size()});
}

void ElementwiseProgram::run(const Buffers& buffers, std::int64_t begin, std::int64_t end) const {
  begin = indices_below(begin);
  std::int64_t left = indices_below(end) - begin;
  if (left == 0) return;
  std::int64_t index[most_box_axes];
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    index[axis] = begin == 0 || axis + 1 == axes_.size() ? begin : begin / axes_[axis].span;
    begin -= index[axis] * axes_[axis].span;
  }

  alignas(64) std::byte memory[tile_memory];
  const void* at[most_values];
  for (const auto [value, offset] : temporaries_) at[value] = memory + offset;
  for (const Walk& walk : fixed_) at[walk.value] = address(walk, buffers, index);
  for (const Walk& walk : direct_) at[walk.value] = address(walk, buffers, index);
  // What each gathered tile holds. An operand that repeats is gathered once.
  struct Held {
    const void* source;
    std::int64_t steps;
  } held[ElementwiseFormula::most_reads];
  std::fill_n(held, gathered_.size(), Held{});

  while (true) {
    Tile tile{index, axes_.size() - 1, 0};
    while (tile.axis > tile_axis_ && index[tile.axis] == 0 && axes_[tile.axis - 1].span <= left)
      --tile.axis;
    const Axis& along = axes_[tile.axis];
    const bool is_full_depth = tile.axis == tile_axis_;
    tile.steps = along.extent - index[tile.axis];
    if (is_full_depth) tile.steps = std::min(tile.steps, tile_steps_);
    if (tile.steps * along.span > left) tile.steps = along.span == 1 ? left : left / along.span;
    // A short first tile lets a long row go on in whole cache lines.
    if (const std::int64_t odd = (first_number_ + index[0]) % 16;
        axes_.size() == 1 && odd != 0 && left > 1024)
      tile.steps = std::min(tile.steps, 32 - odd);
    const std::int64_t length = tile.steps * along.span;

    for (std::size_t i = 0; i < gathered_.size(); ++i) {
      const Walk& walk = gathered_[i];
      const void* const source = address(walk, buffers, index);
      if (is_full_depth && held[i].source == source && held[i].steps >= tile.steps) continue;
      copy(walk, tile, source, at[walk.value], false);
      held[i] = {source, is_full_depth ? tile.steps : 0};
    }
    for (const Stage& stage : stages_) {
      if (stage.loop == nullptr) {
        stage.run_chain(stage.chain.data(), at, length);
        continue;
      }
      const auto& inputs = stage.inputs;
      const void* const operands[] = {at[inputs[0]], at[inputs[1]], at[inputs[2]], at[inputs[3]]};
      stage.loop(operands, const_cast<void*>(at[stage.output]), length);
    }
    for (const Walk& walk : scattered_)
      copy(walk, tile, at[walk.value], address(walk, buffers, index), true);

    left -= length;
    if (left == 0) return;
    std::size_t axis = tile.axis;
    std::int64_t steps = tile.steps;
    // To pass a whole axis is to take one step along the axis before it.
    if (steps == along.extent) {
      --axis;
      steps = 1;
    }
    index[axis] += steps;
    if (index[axis] < axes_[axis].extent) {
      for (const Walk& walk : direct_)
        at[walk.value] = displaced(at[walk.value], steps * strides_[walk.strides + axis]);
      continue;
    }
    for (; index[axis] == axes_[axis].extent; ++index[--axis]) index[axis] = 0;
    for (const Walk& walk : direct_) at[walk.value] = address(walk, buffers, index);
  }
}

}  // namespace pullback::kernels
