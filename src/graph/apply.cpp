// Graph::apply: checks an op's operands, and promotes them to the dtypes that its kernel sees.
#include <cmath>

#include "core/float_mode.hpp"
#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/index.hpp"
#include "graph/random.hpp"
#include "graph/schema.hpp"
#include "graph/transaction.hpp"

namespace pullback {
namespace {

bool is_present(const Operand& operand) {
  return Access::variable(operand).exists() || Access::literal(operand);
}

void check_arity(const OpDef& op, const Operands& operands) {
  const bool variadic = !op.inputs.empty() && op.inputs.back().arity == Arity::variadic;
  const auto signature = [&] {
    std::vector<std::string> names;
    for (const InputSpec& spec : op.inputs) {
      names.push_back((spec.arity == Arity::optional ? "optionally " : "") + spec.name);
    }
    return names.empty() ? "no inputs" : list_in_words(names, "and");
  };
  if (!variadic && operands.size() > op.inputs.size()) {
    fail("{} inputs are too many. It takes {}.", operands.size(), signature());
  }
  const std::size_t checked = std::max(operands.size(), op.inputs.size() - (variadic ? 1 : 0));
  for (std::size_t i = 0; i < checked; ++i) {
    const InputSpec& spec = input_spec(op, i);
    if (spec.arity != Arity::optional && (i >= operands.size() || !is_present(operands[i]))) {
      fail("the input {} is missing. It takes {}.", spec.name, signature());
    }
  }
}

bool has_fraction(const Tensor& literal) {
  const double value = literal.item();
  return !std::isfinite(value) || value != std::trunc(value);
}

DType natural_dtype(const Tensor& literal) {
  return is_floating(literal.dtype()) ? float32 : int64;
}

// Variables decide. A literal only lifts the result to a kind of number that can hold it.
DType common_dtype(const OpDef& op, const Operands& operands) {
  std::optional<DType> common;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Var variable = Access::variable(operands[i]);
    if (!variable.exists() || input_spec(op, i).role != Role::value) continue;
    common = promote(common.value_or(boolean), variable.dtype());
  }
  const bool has_number = common.value_or(boolean) != boolean;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::optional<Tensor>& literal = Access::literal(operands[i]);
    if (!literal || input_spec(op, i).role != Role::value) continue;
    if (!has_number || (!is_floating(*common) && has_fraction(*literal))) {
      common = promote(common.value_or(boolean), natural_dtype(*literal));
    }
  }
  if (!common) return float32;

  const auto refuse = [&](std::string_view wanted) {
    fail("the operands must be {}, not {}. Cast them first.", wanted, *common);
  };
  if (op.domain == Domain::numeric && common == boolean) refuse("numbers");
  if (op.domain == Domain::integer && !is_integer(*common)) refuse("integers");
  if (op.domain == Domain::bits && is_floating(*common)) refuse("integers or bool");
  if (op.domain == Domain::logical && common != boolean) refuse("bool");
  return op.domain == Domain::floating && !is_floating(*common) ? float32 : *common;
}

DType required_dtype(const InputSpec& spec, DType given, DType common) {
  if (spec.role == Role::index && !is_integer(given)) {
    fail("{} must have an integer dtype, not {}.", spec.name, given);
  }
  if (spec.role == Role::condition && given != boolean) {
    fail("{} must be bool, not {}. Compare or cast it first.", spec.name, given);
  }
  return spec.role == Role::value ? common : spec.role == Role::index ? int64 : given;
}

Tensor literal_as(const Tensor& literal, DType dtype) {
  Tensor value = literal.cast(dtype);
  if (!is_floating(dtype) && value.item() != literal.item()) {
    fail("the number {} does not fit in {}. Cast the other operand first.", literal.item(), dtype);
  }
  return value;
}

// Whether the values meet as float32 only because nothing asks for another dtype.
bool meet_weakly(const OpDef& op, const Operands& operands, DType common) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Var variable = Access::variable(operands[i]);
    if (variable.exists() && input_spec(op, i).role == Role::value &&
        is_floating(variable.dtype()) && !Access::data(variable).is_weak)
      return false;
  }
  return common == float32;
}

std::vector<Var> promote_operands(Graph& graph, const OpDef& op, const Operands& operands) {
  const DType common = common_dtype(op, operands);
  const bool is_weak_call = meet_weakly(op, operands, common);
  std::vector<Var> inputs;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const InputSpec& spec = input_spec(op, i);
    const bool is_weak = is_weak_call && spec.role == Role::value;
    const std::optional<Tensor>& literal = Access::literal(operands[i]);
    Var input = Access::variable(operands[i]);
    if (literal || input.exists()) {
      if (!literal) require_member(graph, input);
      const DType dtype =
          required_dtype(spec, literal ? natural_dtype(*literal) : input.dtype(), common);
      if (literal) {
        input = graph.constant(literal_as(*literal, is_weak ? float64 : dtype));
        Access::data(input).is_literal = true;
      }
      if (spec.role == Role::index) input = as_index(input);
      if (dtype != input.dtype())
        input = apply_op("cast", {input}, {{"dtype", dtype}, {"weak", is_weak}});
    }
    inputs.push_back(input);
  }
  while (!inputs.empty() && !inputs.back().exists()) inputs.pop_back();
  return inputs;
}

}  // namespace

const InputSpec& input_spec(const OpDef& op, std::size_t index) {
  return op.inputs[std::min(index, op.inputs.size() - 1)];
}

Results apply_with_symbols(Graph& graph, const OpDef& op, const Operands& inputs,
                           const Attrs& attrs, std::size_t requested_outputs,
                           std::vector<std::string> symbols,
                           std::shared_ptr<const detail::Payload> payload) try {
  const DefaultFloatMode float_mode;
  Transaction transaction(graph);
  detail::NodeData node{.op = &op, .symbols = std::move(symbols), .payload = std::move(payload)};
  with_context([&] { return op.name; },
               [&] {
                 check_arity(op, inputs);
                 node.attrs = resolve_attrs(op.attrs, attrs);
                 for (const Var input : promote_operands(graph, op, inputs))
                   node.inputs.push_back(input);
                 if (op.traits.random) complete_random_node(graph, node);
               });
  Results results = add_node(Access::data(graph), std::move(node), requested_outputs);
  transaction.commit();
  return results;
} catch (...) {
  rethrow_to_user();
}

std::vector<Var> Graph::apply(std::string_view op, const Operands& inputs, const Attrs& attrs,
                              std::size_t outputs) {
  return apply_with_symbols(*this, find_op(op), inputs, attrs, outputs, {});
}

Var apply_op(std::string_view op, const Operands& inputs, const Attrs& attrs) {
  for (const Operand& operand : inputs) {
    if (const Var variable = Access::variable(operand); variable.exists()) {
      return variable.graph().apply(op, inputs, attrs).front();
    }
  }
  fail("{}: at least one operand must be a variable of a graph.", op);
}

}  // namespace pullback
