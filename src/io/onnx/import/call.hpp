// One ONNX node, as its converter sees it.
#pragma once

#include <set>

#include "core/fail.hpp"
#include "io/onnx/import/scope.hpp"

namespace pullback::onnx {

/// It notes what is read: a node with an attribute or an input that its converter did not read is
/// refused. So read each attribute whether or not it matters in the case at hand, and only in the
/// opsets that have it where its meaning changed.
class Call {
 public:
  Call(const Scope& scope, const NodeProto& node);

  Import& import() const { return scope_.import(); }
  Graph& graph() const { return import().graph; }
  std::string label() const { return node_label(node_); }
  /// The version of the node's domain.
  std::int64_t opset() const { return scope_.opset(node_.domain); }

  std::size_t input_count() const { return node_.inputs.size(); }
  Var input(std::size_t index = 0);
  /// None if it is left out.
  Var optional_input(std::size_t index);
  /// The same, but it may have 4 bits.
  Var codes(std::size_t index);
  bool has_4_bits(Var x) const { return import().of_4_bits.contains(x); }
  /// All from `first` on.
  std::vector<Var> inputs(std::size_t first = 0);
  /// A tensor or a sequence.
  const Value& value(std::size_t index = 0);
  /// The first input.
  const Sequence& sequence();
  /// An input that is not to be trained, such as a bound or a scale. An initialiser comes as a
  /// constant, or as state if a run may feed it.
  Var setting(std::size_t index);
  Var optional_setting(std::size_t index);
  /// A running statistic. An initialiser comes as state of this node's own.
  Var state(std::size_t index);
  /// Integers that are the attribute `name` before opset `since`, and from then on an input. None
  /// if they are left out.
  Var moved_list(std::string_view name, std::size_t index, std::int64_t since);

  std::size_t output_count() const { return node_.outputs.size(); }
  bool names(std::size_t output) const {
    return output < output_count() && !node_.outputs[output].empty();
  }
  /// Whether anything reads the output. If not, its result may be none, though the node names it.
  bool wants(std::size_t output) const {
    return names(output) && scope_.is_read(node_.outputs[output]);
  }

  /// An attribute, if it is given. T is one of the types of Attribute.
  template <class T>
  std::optional<T> find(std::string_view name) {
    const Attribute* attribute = read_attribute(name);
    if (attribute == nullptr) return {};
    if (const T* value = std::get_if<T>(attribute)) return *value;
    fail("the attribute {} has the wrong type.", name);
  }
  /// An attribute, which is required unless it has a fallback.
  template <class T>
  T get(std::string_view name, std::optional<T> fallback = {}) {
    if (std::optional<T> given = find<T>(name)) return *std::move(given);
    if (!fallback) fail("the attribute {} is missing.", name);
    return *std::move(fallback);
  }
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) {
    return get(name, fallback);
  }
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  double number(std::string_view name, std::optional<double> fallback = {}) {
    return get(name, fallback);
  }
  std::string text(std::string_view name, std::optional<std::string> fallback = {}) {
    return get(name, std::move(fallback));
  }
  Ints integers(std::string_view name) { return get<Ints>(name); }
  Ints integers(std::string_view name, Ints fallback) {
    return get<Ints>(name, std::move(fallback));
  }
  /// Empty if it is not given.
  std::vector<double> numbers(std::string_view name) {
    return get<std::vector<double>>(name, std::vector<double>());
  }
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  /// What a text attribute stands for. The first choice is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<const char*, T>> choices) {
    std::vector<std::string> names;
    for (const auto& each : choices) names.emplace_back(each.first);
    return choices.begin()[choice_index(name, names)].second;
  }
  /// Whether the node's metadata has this key.
  bool has_note(std::string_view key) const { return node_.metadata.contains(key); }
  /// Accepts an attribute that cannot change the result.
  void ignore(std::string_view name) { read_attribute(name); }

  /// The graph in an attribute, and its outputs when its nodes are added on these arguments.
  const GraphProto& subgraph(std::string_view name);
  Values add_subgraph(std::string_view name, const Values& arguments = {});

  void require_all_read() const;

 private:
  const Attribute* read_attribute(std::string_view name);
  std::size_t choice_index(std::string_view name, const std::vector<std::string>& names);

  const Scope& scope_;
  const NodeProto& node_;
  Attributes attributes_;
  std::set<std::string_view> read_attributes_;
  std::set<std::size_t> read_inputs_;
};

}  // namespace pullback::onnx
