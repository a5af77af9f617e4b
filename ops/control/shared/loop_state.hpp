// The memory of a running loop.
#pragma once

#include <algorithm>
#include <cstring>

#include "core/memory.hpp"
#include "ops/control/shared/control.hpp"

namespace pullback::ops {

/// The pointers with which a loop calls its body. The state comes first among the inputs and
/// outputs of both loop and body, and alternates between the loop's outputs and its scratch.
class LoopState {
 public:
  LoopState(Binding& op, std::size_t count)
      : inputs(op.inputs().size()),
        outputs(op.outputs().size()),
        sizes_(byte_sizes(op.outputs().first(count))) {
    std::size_t total = 0;
    for (const std::size_t size : sizes_) {
      offsets_.push_back(total);
      total += (size / memory_alignment + 1) * memory_alignment;
    }
    op.reserve_scratch(total);
  }

  void start(const Buffers& loop) {
    std::copy_n(loop.inputs, inputs.size(), inputs.begin());
    std::copy_n(loop.outputs, outputs.size(), outputs.begin());
  }

  /// After a trip: what it wrote is what the next one reads.
  void advance(const Buffers& loop) {
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      inputs[i] = outputs[i];
      outputs[i] = outputs[i] == loop.outputs[i] ? loop.scratch + offsets_[i] : loop.outputs[i];
    }
  }

  /// Leaves the last state in the loop's outputs.
  void finish(const Buffers& loop) const {
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      if (sizes_[i] > 0 && inputs[i] != loop.outputs[i])
        std::memcpy(loop.outputs[i], inputs[i], sizes_[i]);
    }
  }

  Buffers body() const { return {inputs.data(), outputs.data(), nullptr}; }

  std::vector<const void*> inputs;
  std::vector<void*> outputs;

 private:
  std::vector<std::size_t> sizes_, offsets_;
};

}  // namespace pullback::ops
