#include "kernels/fusion/arithmetic_chain.hpp"

#include <algorithm>

#include "kernels/elementwise/vector_loops.hpp"

namespace pullback::kernels {
namespace {

struct ChainForms {
  Loop ArithmeticLoops::* loop;
  ChainStep::Operation forward, reverse;
};

const ChainForms* chain_forms(Loop loop) {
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
  };
  const Loops& loops = arithmetic_loops(float32);
  const auto* found =
      std::ranges::find(table, loop, [&](const ChainForms& forms) { return loops.*forms.loop; });
  return found == std::end(table) ? nullptr : found;
}

// Whether one block of elements stands for a value of a chain: a scalar repeated, or a temporary.
bool is_one_block(const ElementwiseFormula::Value& value) {
  return value.place == ElementwiseFormula::Value::Place::temporary ||
         (value.pattern && value.pattern->is_scalar());
}

}  // namespace

std::vector<ChainStep> as_chain(const ElementwiseFormula& formula) {
  const auto operand = [&](std::size_t value) {
    return ChainStep::Operand{static_cast<std::int32_t>(value),
                              is_one_block(formula.values[value]) ? 0 : -1};
  };
  std::vector<ChainStep> steps;
  std::optional<std::size_t> held;
  for (const auto& [loop, inputs, output] : formula.instructions) {
    const ChainForms* forms = chain_forms(loop);
    if (forms == nullptr) return {};
    const bool reverses = held != inputs.front() && held == inputs.back();
    ChainStep step{reverses ? forms->reverse : forms->forward};
    if (!reverses && held != inputs.front()) step.load = operand(inputs.front());
    if (inputs.size() > 1) step.other = operand(inputs[reverses ? 0 : 1]);
    step.store = operand(output);
    steps.push_back(step);
    held = output;
  }
  for (ChainStep& step : steps) {
    const auto reads_it = [&](const ChainStep& reader) {
      return reader.load.value == step.store.value || reader.other.value == step.store.value;
    };
    if (step.store.mask == 0 && std::ranges::none_of(steps, reads_it)) step.store = {};
  }
  return steps;
}

}  // namespace pullback::kernels
