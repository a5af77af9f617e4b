// One operation of a Paddle program, as its converter sees it, and the table of converters.
#pragma once

#include <set>
#include <variant>

#include "io/onnx/import/settings.hpp"
#include "io/paddle/program.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"

namespace pullback::paddle {

using onnx::as_scalar;

/// What an id stands for: a tensor, or a list of them. An array is the list of its blocks of rows.
using Value = std::variant<Var, Vars>;
using Values = std::map<Id, Value>;

/// An operation with an attribute or an input that its converter did not read is refused, since it
/// might change the result.
class Call {
 public:
  Call(Graph& graph, Values& values, const Operation& operation)
      : graph_(graph), values_(values), operation_(operation) {}

  Graph& graph() const { return graph_; }
  Values& values() const { return values_; }
  const Operation& operation() const { return operation_; }
  /// The dtype that the program declares for the first result.
  DType result_dtype() const;

  Var input(std::size_t index = 0);
  /// None if it is left out.
  Var optional_input(std::size_t index);
  /// Empty if it is left out.
  Vars list(std::size_t index = 0);
  /// An input of integers, or a list of such, as one int64 vector.
  Var vector(std::size_t index);
  /// Inputs that must be known at import.
  Ints known_integers(std::size_t index);
  std::int64_t known_integer(std::size_t index);
  double known_number(std::size_t index);

  /// Gives a later result its value.
  void define(std::size_t index, Value result);

  bool has(std::string_view name) const { return operation_.attributes.contains(name); }
  bool flag(std::string_view name);
  std::int64_t integer(std::string_view name);
  double number(std::string_view name);
  std::string text(std::string_view name);
  Ints integers(std::string_view name);
  std::vector<double> numbers(std::string_view name);
  /// From a name such as NCHW or NDHWC.
  Layout layout(std::string_view name);
  /// Accepts an attribute that cannot change the result.
  void ignore(std::string_view name) { read_attributes_.emplace(name); }

  void require_all_read() const;

 private:
  const Value& value(std::size_t index);
  const io::Json& attribute(std::string_view name);

  Graph& graph_;
  Values& values_;
  const Operation& operation_;
  std::set<std::string, std::less<>> read_attributes_;
  std::set<std::size_t> read_inputs_;
};

struct Converter {
  std::string_view name;
  /// Builds the first result. Later ones are mostly what Paddle's own gradients need.
  Value (*convert)(Call&);
};
using Converters = std::vector<Converter>;

Converters elementwise_converters();
Converters indexing_converters();
Converters layer_converters();
Converters recurrent_converters();
Converters shape_converters();
Converters window_converters();

/// Converts an operation, and records its results among the values.
void add_operation(Graph& graph, Values& values, const Operation& operation);

/// From amounts before and after each axis in turn, all those before and then all those after.
template <class List>
List befores_then_afters(const List& amounts) {
  List pads;
  for (const std::size_t side : {0, 1}) {
    for (std::size_t i = side; i < amounts.size(); i += 2) pads.push_back(amounts[i]);
  }
  return pads;
}

template <Var (*Build)(Var)>
Value unary(Call& call) {
  return Build(call.input());
}

}  // namespace pullback::paddle
