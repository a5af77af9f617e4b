#include "io/onnx/export/call.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/transaction.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback::onnx::exporting {
namespace {

constexpr std::string_view operator_family = "ONNX operator";

}  // namespace

Results Operators::add(Graph& graph, Operator definition, std::vector<Var> inputs, Types results) {
  Operator& op = all_.emplace_back(std::move(definition));
  op.family = operator_family;
  op.inputs = {{"inputs", Role::any, Arity::variadic}};
  op.infer = [declared = std::move(results)](const Inference& node) {
    Types types = declared;
    for (Type& type : types) {
      for (Dim& extent : type.shape) {
        if (extent == -1) extent = node.fresh_dim();
      }
    }
    return types;
  };
  while (!inputs.empty() && !inputs.back().exists()) inputs.pop_back();
  GraphData& data = Access::data(graph);
  const Override final(data.building.interceptor, nullptr);
  // Translation goes on after an error, so no half of a node may stay.
  Transaction transaction(graph);
  detail::NodeData node{.op = &op};
  for (const Var input : inputs) node.inputs.push_back(input);
  Results added = add_node(data, std::move(node), 0);
  transaction.commit();
  // It takes over the symbols of the node that it replaces, which a body would otherwise capture.
  for (const Var result : added) {
    for (const Dim& extent : result.shape()) {
      const auto symbol = data.symbols.find(to_string(extent));
      if (symbol != data.symbols.end() && symbol->second != detail::no_node &&
          of(Access::node(data, symbol->second)) == nullptr)
        symbol->second = Access::data(result).node;
    }
  }
  return added;
}

const Operator* Operators::of(const Node& node) {
  const bool is_operator = node && node.op().family == operator_family;
  return is_operator ? &static_cast<const Operator&>(node.op()) : nullptr;
}

std::optional<DType> Call::value_dtype() const {
  for (std::size_t i = 0; i < inputs().size(); ++i) {
    if (input(i).exists() && input_spec(op(), i).role == Role::value) return input(i).dtype();
  }
  return {};
}

Types Call::result_types() const {
  Types types;
  for (const Var result : outputs()) types.push_back(result.type());
  return types;
}

Results Call::emit(std::string type, std::vector<Var> inputs, Attributes attributes) const {
  return emit_all(result_types(), std::move(type), std::move(inputs), std::move(attributes));
}

Var Call::emit_as(Type result, std::string type, std::vector<Var> inputs,
                  Attributes attributes) const {
  return emit_all({std::move(result)}, std::move(type), std::move(inputs),
                  std::move(attributes))[0];
}

Results Call::emit_all(Types results, std::string type, std::vector<Var> inputs,
                       Attributes attributes) const {
  return operators_->add(graph(), {{.name = op().name}, std::move(type), std::move(attributes)},
                         std::move(inputs), std::move(results));
}

Results Call::emit_with_bodies(std::string type, std::vector<Var> inputs, const Closure& closure,
                               const std::vector<std::string>& names, Attributes attributes) const {
  Operator definition{{.name = op().name}, std::move(type), std::move(attributes)};
  for (std::size_t i = 0; i < names.size(); ++i) definition.bodies[names[i]] = closure.bodies[i];
  definition.captures = closure.captures.size();
  inputs.insert(inputs.end(), closure.captures.begin(), closure.captures.end());
  return operators_->add(graph(), std::move(definition), std::move(inputs), result_types());
}

Results Call::in_wider_dtype() const {
  const DType dtype = *value_dtype();
  const DType wider = is_floating(dtype) ? float32 : size_of(dtype) < 4 ? int32 : int64;
  if (wider == dtype) fail("ONNX has no operator for it in {}", dtype);
  std::vector<Var> widened(inputs().begin(), inputs().end());
  for (std::size_t i = 0; i < widened.size(); ++i) {
    if (input(i).exists() && input_spec(op(), i).role == Role::value)
      widened[i] = cast(input(i), wider);
  }
  Results results = graph().apply(op().name, widened, attrs(), outputs().size());
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = cast(results[i], output(i).dtype());
  return results;
}

Var Call::list(const Shape& items) const { return from_dims(graph(), items); }

Var Call::scalar(const Dim& dim, DType dtype) const { return from_dim(graph(), dim, dtype); }

Var Call::setting(std::string_view name) const {
  if (!ops::has_setting(*this, name)) return {};
  if (const std::optional<Shape> known = ops::setting_dims(*this, name)) return list(*known);
  const auto spec = std::ranges::find(op().inputs, name, &InputSpec::name);
  return cast(input(spec - op().inputs.begin()), int64);
}

bool Call::fits_attribute(double number) const {
  return value_dtype() != float64 || static_cast<float>(number) == number;
}

}  // namespace pullback::onnx::exporting
