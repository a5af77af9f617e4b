// What a Graph holds, and the door from the public handles to it.
#pragma once

#include <limits>
#include <unordered_map>

#include "graph/containers.hpp"
#include "pullback/graph.hpp"
#include "pullback/op_def.hpp"

namespace pullback::detail {

inline constexpr std::uint32_t no_node = std::numeric_limits<std::uint32_t>::max();

/// The value of a stored variable. Graphs may share it.
struct Storage {
  Tensor value;
  /// An update that cannot be made in place is computed here and then swapped in, so a failed run
  /// leaves the value whole.
  Tensor spare;
  /// Counts changes, so that plans know when to redo what they derived from the value.
  std::uint64_t version = 0;
};

/// What a graph is for. Only the planner's own copies are for plans.
enum class Purpose : std::uint8_t { model, plain_plan, optimized_plan };

class DerivedValues;
struct Notes;

struct VarData {
  std::string name;
  VarKind kind;
  Type type;
  std::shared_ptr<Storage> storage;
  /// The producer of a result.
  std::uint32_t node = no_node;
  /// Tells this variable from one that had its id and was rolled back.
  std::uint32_t serial = 0;
  bool name_is_generated = false;
  /// What a constant was before it was frozen.
  VarKind thawed = VarKind::constant;
  /// A state's declared update.
  Var update;
  /// For an input of a planner's graph: the stored value that it reads and the plan leaves alone.
  std::shared_ptr<const Storage> weight;
  /// For a result: whether all that its node reads is invariant.
  bool from_invariants = false;
  /// For a float32 result: whether it has that dtype only because nothing asked for another.
  bool is_weak = false;
  /// For a constant: whether it stands for a C++ number that was given to an op.
  bool is_literal = false;
  /// What a model's file says about it, if anything.
  std::shared_ptr<const Notes> notes;

  bool is_invariant() const { return kind == VarKind::constant || weight || from_invariants; }
};

/// A graph's nodes and depth, with those of its bodies.
struct GraphSize {
  std::int64_t nodes = 0, nesting = 0;
};

/// What the user knows a node as that the engine has made.
struct Origin {
  enum class Kind : std::uint8_t { none, variable, spliced_input };
  Kind kind = Kind::none;
  /// The variable's name.
  std::string name;
  /// How many derivatives of it the node is part of.
  int order = 0;

  explicit operator bool() const { return kind != Kind::none; }
};

/// What a lowered op's node carries for its kernel.
struct Payload {
  Payload() = default;
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  virtual ~Payload() = default;
  /// `other` is of a node of the same op.
  virtual bool equals(const Payload& other) const = 0;
};

struct NodeData {
  const OpDef* op;
  SmallVector<Var, 2> inputs;
  /// In the order of the op's schema.
  std::vector<Attr> attrs;
  /// The fresh symbols that it introduces.
  std::vector<std::string> symbols;
  SmallVector<Var, 1> outputs;
  /// The nodes that introduce symbols of its attributes. It needs their shapes, not their values.
  std::vector<std::uint32_t> anchors;
  std::shared_ptr<const Payload> payload;
  Origin origin;
  /// Whether reverse mode has gone through it.
  bool differentiated = false;
  /// Of the graph up to this node and with it.
  GraphSize size_so_far;
};

/// Sees each new node of a graph, and may give other variables in place of its results.
using Interceptor = std::function<Results(const Node&)>;

/// The circumstances of what is being built.
struct BuilderState {
  std::string scope;
  Origin origin;
  Interceptor interceptor;
  /// How many bodies are being traced, one inside the other.
  int open_traces = 0;
  /// Names that are still to come, which generated names must avoid.
  std::function<bool(const std::string&)> is_reserved;
  /// Above the streams of all random nodes, those in bodies too.
  std::int64_t next_stream = 0;
};

/// What a graph has to do with plans.
struct PlannerState {
  Purpose purpose = Purpose::model;
  /// Counts the edits that invalidate plans. Adding variables is not one.
  std::uint64_t revision = 0;
  /// What its plans have computed from weights alone.
  std::shared_ptr<DerivedValues> derived;
};

/// What a graph computes.
struct Ir {
  /// References to shapes and attributes outlast the growth of the graph. Whatever a node reads
  /// comes before it.
  StableVector<VarData> variables;
  StableVector<NodeData> nodes;
  /// The names that do not end in their variable's id.
  std::unordered_map<std::string, std::uint32_t> names;
  /// Each symbol with the node that introduces it, or no_node if an input or an outer graph does.
  std::map<std::string, std::uint32_t, std::less<>> symbols;
  std::vector<std::string> symbols_in_order;
  std::vector<Var> outputs;
  std::uint64_t seed = 0;
  Metadata metadata;
  /// A body may use symbols of the graph around it.
  bool is_body = false;
};

struct GraphData : Ir, std::enable_shared_from_this<GraphData> {
  explicit GraphData(std::uint64_t random_seed);

  BuilderState building;
  PlannerState planning;
  /// Lower serials belong to the graphs that had this memory before.
  std::uint32_t first_serial = 0;
  std::uint32_t next_serial = 0;
  /// A handle that does not own, for Var::graph.
  Graph self;
};

/// A new graph's data. Its memory outlives it, so that a handle can tell that the graph is gone.
std::shared_ptr<GraphData> make_graph_data(std::uint64_t seed);

/// Whether a handle with this serial is from a graph that is gone. Reads nothing of the graph.
bool has_outlived(const GraphData* graph, std::uint32_t serial);

struct Access {
  static GraphData& data(const Graph& graph);
  static std::shared_ptr<GraphData> shared(const Graph& graph) {
    return data(graph).shared_from_this();
  }
  /// Another handle that keeps the graph alive.
  static Graph shared_graph(const Graph& graph) { return Graph(shared(graph)); }
  static Graph unowned(GraphData& graph) { return Graph({std::shared_ptr<void>(), &graph}); }

  static VarData& data(Var variable);
  static std::uint32_t id(Var variable) { return variable.id_; }
  static Var variable(GraphData& graph, std::size_t id);

  static NodeData& data(const Node& node);
  static std::uint32_t id(const Node& node) { return node.id_; }
  /// A Node, or one of the contexts that extend it.
  template <class Context = Node>
  static Context node(GraphData& graph, std::size_t id) {
    Context node;
    node.graph_ = &graph;
    node.id_ = static_cast<std::uint32_t>(id);
    node.serial_ = graph.first_serial;
    return node;
  }
  template <class Context>
  static Context as(const Node& base) {
    return node<Context>(data(base.graph()), base.id_);
  }

  static Var variable(const Operand& operand) { return operand.variable_; }
  static const std::optional<Tensor>& literal(const Operand& operand) { return operand.literal_; }

  static Inference inference(const Node& node, std::size_t requested_outputs) {
    auto context = as<Inference>(node);
    context.requested_outputs_ = requested_outputs;
    return context;
  }
  static Backward backward(const Node& node, std::vector<Var> cotangents, std::vector<bool> needs) {
    auto context = as<Backward>(node);
    context.cotangents_ = std::move(cotangents);
    context.needs_ = std::move(needs);
    return context;
  }
  static Forward forward(const Node& node, std::vector<Var> tangents, std::vector<bool> needs) {
    auto context = as<Forward>(node);
    context.tangents_ = std::move(tangents);
    context.needs_ = std::move(needs);
    return context;
  }
  static Rewrite rewrite(const Node& node, Readers* readers = nullptr) {
    auto context = as<Rewrite>(node);
    context.readers_ = readers;
    return context;
  }
  static Binding binding(const Node& node, int threads, Epilogue epilogue,
                         std::function<CompiledBody(const Graph&)> compile) {
    auto context = as<Binding>(node);
    context.threads_ = threads;
    context.epilogue_ = std::move(epilogue);
    context.compile_ = std::move(compile);
    return context;
  }
  static std::size_t scratch_bytes(const Binding& binding) { return binding.scratch_bytes_; }
  static double flops(const Binding& binding) { return binding.flops_; }
};

}  // namespace pullback::detail

namespace pullback {

using detail::Access;
using detail::GraphData;

/// Sets a variable for as long as it lives.
template <class T>
class [[nodiscard]] Override {
 public:
  Override(T& target, std::type_identity_t<T> value) : target_(target), saved_(std::move(value)) {
    std::swap(target_, saved_);
  }
  ~Override() { std::swap(target_, saved_); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& target_;
  T saved_;
};

}  // namespace pullback
