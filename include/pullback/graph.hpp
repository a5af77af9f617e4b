// The symbolic graph: variables, and the nodes that compute them.
#pragma once

#include <concepts>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pullback/attr.hpp"
#include "pullback/error.hpp"
#include "pullback/init.hpp"
#include "pullback/tensor.hpp"

#pragma GCC visibility push(default)
namespace pullback {

class Node;
struct OpDef;
struct Subscript;

namespace detail {
struct [[gnu::visibility("hidden")]] GraphData;
struct [[gnu::visibility("hidden")]] Access;
}  // namespace detail

/// Where a variable's value comes from.
enum class VarKind : std::uint8_t {
  input,      ///< fed at each run
  parameter,  ///< stored and trained
  constant,   ///< stored and fixed
  state,      ///< stored and updated, but not trained
  result,     ///< computed by a node
};

/// The enumerator's name.
std::string_view to_string(VarKind kind);

/// All that is known of a variable before anything runs.
struct Type {
  DType dtype;
  Shape shape;
  /// The elements of a small integer tensor, if they follow from shapes and constants.
  std::optional<std::vector<Dim>> contents = {};
};

/// "float32[batch, 3]".
std::string to_string(const Type& type);

/// A cheap handle to a variable. Once its graph is gone, using it throws. `Var()` stands for none.
class Var {
 public:
  Var() = default;
  Var(const Var&) = default;
  /// Only a named handle is assigned to, since `x[0] = y` would change nothing.
  Var& operator=(const Var&) & = default;
  /// False for none. There is no conversion to bool, so `if (x > 0)` does not compile.
  bool exists() const { return graph_ != nullptr; }
  /// Whether both are the same variable. `equal` compares elements.
  bool operator==(const Var&) const = default;

  /// The graph that holds it.
  Graph& graph() const;
  /// Unique in the graph, scopes included: "block1/weight". A result has one such as "mul_17" until
  /// it is `named`.
  const std::string& name() const;
  /// Renames the variable, within the current scope, and returns it.
  Var named(std::string_view name) const;
  /// Where its value comes from. Freezing changes that.
  VarKind kind() const;

  /// Its type, which is known from the moment that it is built.
  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  std::int64_t rank() const { return std::ssize(shape()); }
  /// The extent of one axis; negative axes count from the end.
  const Dim& dim(std::int64_t axis) const;

  /// A part of it, as in NumPy: `x[-1]`, `x[Slice(1, -1)]`, or for several axes `x[{0, Slice()}]`.
  /// ops/subscript.hpp has all the forms.
  Var operator[](const Subscript& first) const;
  Var operator[](std::initializer_list<Subscript> subscripts) const;

  /// The current value of a parameter, constant or state. Copy it to keep it past an update.
  const Tensor& value() const;
  /// The node that computes a result; none for other kinds.
  Node producer() const;

 private:
  friend struct detail::Access;
  detail::GraphData* graph_ = nullptr;
  std::uint32_t id_ = 0;
  std::uint32_t serial_ = 0;
};

/// A cheap handle to one application of an op. `Node()` stands for none.
class Node {
 public:
  Node() = default;
  explicit operator bool() const { return graph_ != nullptr; }
  bool operator==(const Node&) const = default;

  /// The graph that holds it, and the op that it applies.
  Graph& graph() const;
  const OpDef& op() const;
  /// Whether this is a node of the op of that name.
  bool is(std::string_view op) const;

  /// What it reads and what it computes.
  std::span<const Var> inputs() const;
  std::span<const Var> outputs() const;
  /// An input, or none where an optional one is absent.
  Var input(std::size_t index = 0) const;
  Var output(std::size_t index = 0) const;

  /// Every attribute of the op's schema, defaults filled in.
  Attrs attrs() const;
  /// One attribute, and whether it has a value. Throws if the op has none of that name.
  const Attr& attr(std::string_view name) const;
  bool has(std::string_view name) const { return !attr(name).is_absent(); }

  /// An attribute as the type that the schema gives it.
  bool flag(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  double number(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  DType dtype(std::string_view name) const;
  const Dim& dim(std::string_view name) const;
  const Ints& integers(std::string_view name) const;
  const std::vector<double>& numbers(std::string_view name) const;
  const Shape& dims(std::string_view name) const;
  const Subgraph& subgraph(std::string_view name) const;
  /// A text attribute as the enumerator at its position among the choices.
  template <class Enum>
  Enum choice(std::string_view name) const {
    return static_cast<Enum>(choice_index(name));
  }
  /// An integer attribute as an axis of the first input: checked, and counted from the front.
  std::int64_t axis(std::string_view name = "axis") const;

 private:
  friend struct detail::Access;
  std::size_t choice_index(std::string_view name) const;
  detail::GraphData* graph_ = nullptr;
  std::uint32_t id_ = 0;
  std::uint32_t serial_ = 0;
};

/// An op's argument: a variable, or a C++ number. A number takes the dtype of the variables that it
/// meets, unless that would drop a fraction; then both become float32. If such a result goes on to
/// meet a float64, it is computed in float64 for that use.
class Operand {
 public:
  Operand(Var variable) : variable_(variable) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number number) : literal_(Tensor::scalar(number)) {}
  /// It would let `x * (a == b)` compile, which compares handles.
  Operand(bool) = delete;

 private:
  friend struct detail::Access;
  Var variable_;
  std::optional<Tensor> literal_;
};

/// An op's arguments, from a braced list or from a sequence of variables.
struct Operands : std::vector<Operand> {
  Operands(std::initializer_list<Operand> operands) : std::vector<Operand>(operands) {}
  Operands(std::span<const Var> variables);
  Operands(const std::vector<Var>& variables) : Operands(std::span(variables)) {}
};

/// While it lives, new names in its graph start with its own and a slash. Scopes nest.
class [[nodiscard]] NameScope {
 public:
  NameScope(Graph& graph, std::string_view name);
  ~NameScope();
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;

 private:
  std::shared_ptr<detail::GraphData> graph_;
  std::size_t outer_length_;
};

/// Text by name, which a model or a safetensors file carries beside its tensors.
using Metadata = std::map<std::string, std::string, std::less<>>;

/// Options of a new `Graph`.
struct GraphOptions {
  /// Decides what initialisers and random ops draw.
  std::uint64_t seed = 0;
};

/// Variables, the nodes between them, and the stored values. Moving a graph keeps its handles
/// valid.
class Graph {
 public:
  /// An empty graph.
  Graph() : Graph(GraphOptions()) {}
  explicit Graph(const GraphOptions& options);
  Graph(Graph&&) noexcept = default;
  Graph& operator=(Graph&&) noexcept = default;
  ~Graph() = default;

  /// An independent copy, with the same names.
  Graph clone() const;
  /// The seed that it was made with.
  std::uint64_t seed() const;
  /// Text about the model, such as its labels and its licence. Copies and files keep it. Files hold
  /// bytes that are not UTF-8 as U+FFFD.
  const Metadata& metadata() const;
  void set_metadata(Metadata metadata);

  /// A variable that is fed at each run. Its shape may introduce symbols.
  Var input(std::string_view name, DType dtype, Shape shape);
  /// A stored floating-point variable that training changes.
  Var parameter(std::string_view name, const Tensor& value);
  Var parameter(std::string_view name, DType dtype, const Ints& shape, const Initializer& init);
  /// A stored variable that runs may update, such as a running mean.
  Var state(std::string_view name, const Tensor& value);
  Var state(std::string_view name, DType dtype, const Ints& shape, const Initializer& init);
  /// A stored variable that never changes.
  Var constant(const Tensor& value);
  Var constant(std::string_view name, const Tensor& value);
  Var constant(std::string_view name, DType dtype, const Ints& shape, const Initializer& init);
  /// A scalar constant. A double gives float64, a float gives float32 and an integer gives int64.
  /// In another dtype, the number must be in its range and, for integers, whole.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Var constant(Number number,
               DType dtype = is_integer(dtype_of<Number>) ? int64 : dtype_of<Number>) {
    return number_constant(Tensor::scalar(number), dtype);
  }

  /// Applies an op by name, with the casts that promotion needs, and returns its results.
  /// `outputs` picks among the forms of an op that has several; 0 is its default.
  std::vector<Var> apply(std::string_view op, const Operands& inputs, const Attrs& attrs = {},
                         std::size_t outputs = 0);

  /// Starts a scope, which lasts as long as the result.
  NameScope scope(std::string_view name) { return {*this, name}; }

  /// The variable of that full name. Throws, with the nearest name, if there is none.
  Var operator[](std::string_view name) const;
  /// The variable of that full name, or none.
  Var find(std::string_view name) const;
  /// Variables in the order in which they were made.
  std::vector<Var> variables() const;
  std::vector<Var> variables(VarKind kind) const;
  std::vector<Var> inputs() const { return variables(VarKind::input); }
  /// The stored variables that a run may feed, in place of their values. An ONNX model has one for
  /// each input with an initialiser. Shapes that they decide are known only in a run.
  std::vector<Var> optional_inputs() const;
  std::vector<Var> parameters() const { return variables(VarKind::parameter); }
  /// Nodes in an order in which they can run.
  std::vector<Node> nodes() const;

  /// What the graph computes as a model. Any variable can be an output, and any can be run.
  const std::vector<Var>& outputs() const;
  void set_outputs(std::vector<Var> outputs);

  /// Replaces the value of a parameter or state with one of the same dtype and shape.
  void set_value(Var variable, const Tensor& value);
  /// Makes every run that reads `state` end by storing `next` in it. None removes the update.
  /// Throws inside a body.
  void set_update(Var state, Var next);
  /// What `set_update` declared, or none.
  Var update(Var state) const;

  /// Turns a parameter or state into a constant.
  void freeze(Var variable);
  /// Turns a frozen variable back, or any other floating-point constant into a parameter. Throws
  /// for a constant from which a node has taken its shape.
  void unfreeze(Var variable);

 private:
  friend struct detail::Access;
  explicit Graph(std::shared_ptr<detail::GraphData> data) : data_(std::move(data)) {}
  Var number_constant(const Tensor& number, DType dtype);
  std::shared_ptr<detail::GraphData> data_;
};

/// `Graph::apply` in the operands' graph, for an op with one result.
Var apply_op(std::string_view op, const Operands& inputs, const Attrs& attrs = {});

/// One line per variable and node, for reading.
std::string to_string(const Graph& graph);

}  // namespace pullback

/// Lets variables be keys of unordered containers.
template <>
struct std::hash<pullback::Var> {
  std::size_t operator()(const pullback::Var& variable) const noexcept;
};
#pragma GCC visibility pop
