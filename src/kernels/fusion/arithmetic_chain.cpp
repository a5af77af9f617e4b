#include "kernels/fusion/arithmetic_chain.hpp"

#include <algorithm>

#include "kernels/elementwise/vector_loops.hpp"

namespace pullback::kernels {
namespace {

struct ChainForms {
  Loop ArithmeticLoops::* loop;
  ChainStep::Operation forward, reverse;
};

const ChainForms* chain_forms(Loop loop, DType dtype) {
  using enum ChainStep::Operation;
  using Loops = ArithmeticLoops;
  static constexpr ChainForms table[] = {
      {&Loops::add, add, add},
      {&Loops::sub, sub, reverse_sub},
      {&Loops::mul, mul, mul},
      {&Loops::div, div, reverse_div},
      {&Loops::maximum, maximum, reverse_maximum},
      {&Loops::minimum, minimum, reverse_minimum},
      {&Loops::relu_backward, relu_backward, reverse_relu_backward},
      {&Loops::neg, neg, neg},
      {&Loops::abs, abs, abs},
      {&Loops::sqrt, sqrt, sqrt},
      {&Loops::relu, relu, relu},
      {&Loops::round, round, round},
  };
  const Loops& loops = arithmetic_loops(dtype);
  const auto* found =
      std::ranges::find(table, loop, [&](const ChainForms& forms) { return loops.*forms.loop; });
  return found == std::end(table) ? nullptr : found;
}

class ChainWriter {
 public:
  using Instruction = ElementwiseFormula::Instruction;
  using Layout = ChainLayout;
  using Operation = ChainStep::Operation;

  ChainWriter(std::span<const Instruction> instructions, std::span<const Layout> layouts)
      : instructions_(instructions),
        layouts_(layouts),
        dtype_(*chain_dtype(instructions.front().loop)),
        reads_(layouts.size()),
        is_loaded_(layouts.size()) {
    for (const Instruction& instruction : instructions) {
      for (const std::size_t value : instruction.inputs) ++reads_[value];
    }
  }

  std::vector<ChainStep> write() {
    for (std::size_t i = 0; i < instructions_.size(); ++i) {
      if (i + 1 < instructions_.size() && add_multiple(instructions_[i], instructions_[i + 1])) {
        ++i;
      } else {
        add_single(instructions_[i]);
      }
      held_ = instructions_[i].output;
      add(Operation::store, *held_);
    }
    std::erase_if(steps_, [&](const ChainStep& step) {
      return step.code == ChainStep::code_of(Operation::store) && step.mask == 0 &&
             !is_loaded_[step.value];
    });
    steps_.push_back({ChainStep::code_of(Operation::end)});
    return std::move(steps_);
  }

 private:
  ChainStep& add(Operation operation, std::size_t value) {
    if (operation != Operation::store) is_loaded_[value] = true;
    return steps_.emplace_back(
        ChainStep{.code = ChainStep::code_of(operation, layouts_[value] == Layout::scalar),
                  .value = static_cast<std::uint8_t>(value),
                  .mask = static_cast<std::int8_t>(layouts_[value] == Layout::block ? 0 : -1)});
  }
  const ChainForms& forms(const Instruction& instruction) const {
    return *chain_forms(instruction.loop, dtype_);
  }

  void add_single(const Instruction& instruction) {
    const std::vector<std::size_t>& inputs = instruction.inputs;
    const bool reverses = held_ != inputs.front() && held_ == inputs.back();
    const Operation operation = reverses ? forms(instruction).reverse : forms(instruction).forward;
    if (!reverses && held_ != inputs.front()) add(Operation::load, inputs.front());
    if (inputs.size() == 1) {
      steps_.push_back({ChainStep::code_of(operation)});
    } else if (operation == Operation::mul && inputs[0] == inputs[1]) {
      steps_.push_back({ChainStep::code_of(Operation::square)});
    } else {
      add(operation, inputs[reverses ? 0 : 1]);
    }
  }

  // The accumulator plus or minus a multiple of something else, without setting it aside.
  bool add_multiple(const Instruction& product, const Instruction& sum) {
    const Operation operation = forms(sum).forward;
    if (!held_ || forms(product).forward != Operation::mul || reads_[product.output] != 1 ||
        layouts_[product.output] != Layout::block)
      return false;
    const bool in_order = sum.inputs == std::vector{*held_, product.output};
    const bool adds = operation == Operation::add &&
                      (in_order || sum.inputs == std::vector{product.output, *held_});
    const std::size_t side = layouts_[product.inputs[0]] == Layout::scalar ? 0 : 1;
    if (!(adds || (operation == Operation::sub && in_order)) ||
        layouts_[product.inputs[side]] != Layout::scalar)
      return false;
    add(adds ? Operation::add_multiple : Operation::sub_multiple, product.inputs[1 - side]).factor =
        static_cast<std::uint8_t>(product.inputs[side]);
    return true;
  }

  std::span<const Instruction> instructions_;
  std::span<const Layout> layouts_;
  DType dtype_;
  std::vector<int> reads_;
  std::vector<bool> is_loaded_;
  std::vector<ChainStep> steps_;
  // The value in the accumulator.
  std::optional<std::size_t> held_;
};

}  // namespace

std::optional<DType> chain_dtype(Loop loop) {
  for (const DType dtype : {float32, float64}) {
    if (chain_forms(loop, dtype) != nullptr) return dtype;
  }
  return {};
}

std::vector<ChainStep> as_chain(std::span<const ElementwiseFormula::Instruction> instructions,
                                std::span<const ChainLayout> layouts) {
  return ChainWriter(instructions, layouts).write();
}

}  // namespace pullback::kernels
