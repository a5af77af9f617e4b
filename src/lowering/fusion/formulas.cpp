#include "lowering/fusion/formulas.hpp"

#include <algorithm>
#include <ranges>

#include "graph/op_names.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {
namespace {

std::size_t position_among(const std::vector<std::size_t>& buffers, std::size_t buffer) {
  return static_cast<std::size_t>(std::ranges::find(buffers, buffer) - buffers.begin());
}

class FormulaWriter {
 public:
  FormulaWriter(const Schedule& schedule, const Schedule::Call& call, const Region& region)
      : schedule_(schedule),
        call_(call),
        region_(region),
        formula_{region.extents, region.views[0]},
        values_(region.terms.size(), Schedule::none) {}

  kernels::ElementwiseFormula write() {
    for (const std::uint32_t term : std::views::reverse(region_.computed)) {
      if (!region_.terms[term].is_lazy) value_of(term);
    }
    for (const auto& [buffer, view, term] : region_.stores) {
      formula_.stores.push_back(
          {value_of(term), position_among(call_.outputs, buffer), region_.views[view]});
    }
    return std::move(formula_);
  }

 private:
  using Value = kernels::ElementwiseFormula::Value;

  std::size_t add(Value value) {
    formula_.values.push_back(std::move(value));
    return formula_.values.size() - 1;
  }

  // Its depth is bounded by the terms of one region.
  std::size_t value_of(std::uint32_t index) {
    if (values_[index] != Schedule::none) return values_[index];
    const Region::Term& term = region_.terms[index];
    const std::size_t size = size_of(schedule_.buffers[term.buffer].variable.dtype());
    std::vector<std::size_t> inputs;
    for (std::uint32_t i = 0; i < term.operand_count; ++i)
      inputs.push_back(value_of(region_.operands[term.first_operand + i]));
    switch (term.kind) {
      using enum Region::Term::Kind;
      case read: values_[index] = in_memory(term, size); break;
      case computed: values_[index] = result(term, size, std::move(inputs)); break;
      case moved: values_[index] = inputs[0]; break;
      case filled: values_[index] = constant(term.fill, size); break;
    }
    return values_[index];
  }

  std::size_t in_memory(const Region::Term& term, std::size_t size) {
    const kernels::View& view = region_.views[term.view];
    if (call_.kernel && call_.kernel->outputs[0] == term.buffer)
      return add({Value::Source::output, size, 0, view});
    return add({Value::Source::input, size, position_among(call_.inputs, term.buffer), view});
  }

  std::size_t constant(std::uint64_t bits, std::size_t size) {
    const auto known = std::ranges::find_if(formula_.values, [&](const Value& value) {
      return value.source == Value::Source::constant && value.bits == bits &&
             value.element_size == size;
    });
    if (known != formula_.values.end()) return known - formula_.values.begin();
    return add({Value::Source::constant, size, 0, {0, Ints(region_.extents.size())}, bits});
  }

  std::size_t result(const Region::Term& term, std::size_t size, std::vector<std::size_t> inputs) {
    const Node& node = std::ranges::find(call_.loops, term.buffer, [](const auto& operation) {
                         return operation.outputs[0];
                       })->node;
    // Of a sum of padded slices, each region adds only those that reach it.
    for (std::size_t side = 0; side < inputs.size(); ++side) {
      const Value& value = formula_.values[inputs[side]];
      if (value.source == Value::Source::constant && value.bits == 0 && node.is(op::add))
        return inputs[1 - side];
    }
    const std::size_t output = add({Value::Source::instruction, size});
    formula_.instructions.push_back({node.op().loop(node), std::move(inputs), output});
    return output;
  }

  const Schedule& schedule_;
  const Schedule::Call& call_;
  const Region& region_;
  kernels::ElementwiseFormula formula_;
  // By term.
  std::vector<std::size_t> values_;
};

}  // namespace

std::vector<kernels::ElementwiseFormula> formulas_of(const Schedule& schedule,
                                                     const Schedule::Call& call) {
  std::vector<kernels::ElementwiseFormula> formulas;
  for (const Region& region : call.pass.regions())
    formulas.push_back(FormulaWriter(schedule, call, region).write());
  return formulas;
}

std::optional<kernels::Fold> fold_of(const Node& node) {
  using kernels::Reduction;
  static constexpr std::pair<std::string_view, Reduction> kinds[] = {{op::sum, Reduction::sum},
                                                                     {op::mean, Reduction::sum},
                                                                     {op::prod, Reduction::prod},
                                                                     {op::max, Reduction::max},
                                                                     {op::min, Reduction::min}};
  if (!node.op().kernel) return {};
  for (const auto& [name, reduction] : kinds) {
    if (!node.is(name) || !is_floating(node.input().dtype())) continue;
    const kernels::AroundAxis shape = ops::reduced_run(node);
    if (shape.extent > 1) return kernels::Fold{reduction, shape, name == op::mean};
  }
  return {};
}

std::vector<kernels::Fold> folds_of(const Schedule::Call& call) {
  std::vector<kernels::Fold> folds;
  for (const Schedule::Operation& operation : call.loops) {
    if (const std::optional<kernels::Fold> fold = fold_of(operation.node))
      folds.emplace_back(*fold).position = position_among(call.outputs, operation.outputs[0]);
  }
  return folds;
}

}  // namespace pullback
