#include "io/onnx/import/call.hpp"

#include <algorithm>

#include "graph/notes.hpp"
#include "graph/op_names.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/import/settings.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback::onnx {
namespace {

// Exporters store equal initialisers once, and give the others as Identity nodes.
Var behind_identities(Var value) {
  while (value.producer().is(op::identity)) value = value.producer().input();
  return value;
}

// A run may feed it, so no copy can take its place.
Var as_state(Var optional_input) {
  Access::data(optional_input).kind = VarKind::state;
  return optional_input;
}

}  // namespace

Call::Call(const Scope& scope, const NodeProto& node)
    : scope_(scope), node_(node), attributes_(scope.attributes(node)) {}

Var Call::optional_input(std::size_t index) {
  const Var value = codes(index);
  if (has_4_bits(value))
    fail("its input {} has 4 bits, which only QuantizeLinear and DequantizeLinear take.", index);
  return value;
}

Var Call::codes(std::size_t index) {
  read_inputs_.insert(index);
  return index < input_count() ? scope_[node_.inputs[index]] : Var();
}

Var Call::input(std::size_t index) {
  const Var value = optional_input(index);
  if (!value.exists()) fail("its input {} is missing.", index);
  return value;
}

std::vector<Var> Call::inputs(std::size_t first) {
  std::vector<Var> all;
  for (std::size_t i = first; i < input_count(); ++i) all.push_back(input(i));
  return all;
}

const Value& Call::value(std::size_t index) {
  read_inputs_.insert(index);
  const Value* const found = index < input_count() && !node_.inputs[index].empty()
                                 ? &scope_.find(node_.inputs[index])
                                 : nullptr;
  if (found == nullptr || (std::holds_alternative<Var>(*found) && !std::get<Var>(*found).exists()))
    fail("its input {} is missing.", index);
  if (std::holds_alternative<Var>(*found)) optional_input(index);
  return *found;
}

const Sequence& Call::sequence() {
  if (const auto* sequence = std::get_if<Sequence>(&value())) return *sequence;
  fail("\"{}\" must be a sequence, but is a tensor.", node_.inputs[0]);
}

Var Call::setting(std::size_t index) {
  const Var stored = behind_identities(input(index));
  if (stored.kind() != VarKind::parameter) return stored;
  return notes_of(stored).is_optional_input ? as_state(stored) : graph().constant(stored.value());
}

Var Call::optional_setting(std::size_t index) {
  return optional_input(index).exists() ? setting(index) : Var();
}

Var Call::state(std::size_t index) {
  const Var stored = behind_identities(input(index));
  if (stored.kind() != VarKind::parameter) return input(index);
  if (notes_of(stored).is_optional_input) return as_state(stored);
  const std::string& name = input(index).name();
  const Var copy = graph().state(import().free_name(name), stored.value());
  import().heirs.emplace_back(copy.name(), name);
  return copy;
}

Var Call::moved_list(std::string_view name, std::size_t index, std::int64_t since) {
  if (opset() >= since) {
    const Var list = optional_input(index);
    return list.exists() && list.rank() == 0 ? reshape(list, {1}) : list;
  }
  const std::optional<Ints> list = find<Ints>(name);
  return list ? int_list(graph(), *list) : Var();
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) {
  return to_dtype(
      integer(name, fallback ? std::optional(to_element_type(*fallback)) : std::nullopt));
}

const GraphProto& Call::subgraph(std::string_view name) {
  return *get<std::shared_ptr<const GraphProto>>(name);
}

Values Call::add_subgraph(std::string_view name, const Values& arguments) {
  const GraphProto& body = subgraph(name);
  return with_context([&] { return name; }, [&] { return scope_.add_subgraph(body, arguments); });
}

void Call::require_all_read() const {
  for (const auto& [name, value] : attributes_) {
    if (!read_attributes_.contains(name))
      fail("the attribute {} is not supported in opset {}.", name, opset());
  }
  for (std::size_t i = 0; i < input_count(); ++i) {
    if (node_.inputs[i].empty() || read_inputs_.contains(i)) continue;
    fail("its input {}, \"{}\", is not supported in opset {}.", i, node_.inputs[i], opset());
  }
}

const Attribute* Call::read_attribute(std::string_view name) {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) return nullptr;
  read_attributes_.insert(found->first);
  return &found->second;
}

std::size_t Call::choice_index(std::string_view name, const std::vector<std::string>& names) {
  const std::string given = text(name, names.front());
  const auto found = std::ranges::find(names, given);
  if (found == names.end())
    fail("{} is \"{}\", but must be {}.", name, given, list_in_words(names));
  return found - names.begin();
}

}  // namespace pullback::onnx
