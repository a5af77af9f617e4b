// The definition of an op. Built-in ops and users' own are made the same way.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pullback/graph.hpp"
#include "pullback/kernel.hpp"

#pragma GCC visibility push(default)
namespace pullback {

namespace detail {
class [[gnu::visibility("hidden")]] Readers;
class [[gnu::visibility("hidden")]] Batcher;
}  // namespace detail

/// How an input is checked and converted before inference.
enum class Role : std::uint8_t {
  value,      ///< promoted to one dtype with the op's other values
  index,      ///< any integer dtype; arrives as int64
  condition,  ///< bool
  any,        ///< taken as it is
  /// A small tensor that decides shapes, taken as it is. Plans are made for its value, so it is a
  /// constant by the time the op is lowered, expanded for running or bound.
  setting,
};

/// How many variables an input takes: one, one or none, or any number.
enum class Arity : std::uint8_t { one, optional, variadic };

/// One of an op's inputs.
struct InputSpec {
  std::string name;
  Role role = Role::value;
  /// Only the last input may be variadic, which means any number.
  Arity arity = Arity::one;
};

/// The dtypes that an op's values may have.
enum class Domain : std::uint8_t {
  any,
  numeric,   ///< not bool
  floating,  ///< others are converted to float32
  integer,
  bits,  ///< integers and bool
  logical,
};

/// What the planner and differentiation may assume about an op.
struct Traits {
  /// The result is the first input's memory under another type. The op needs no kernel.
  bool view = false;
  /// Each result element depends on the same element of each broadcast input alone, so the result
  /// may overwrite any input of its size.
  bool elementwise = false;
  /// The first result may overwrite this input, if their sizes agree.
  std::optional<std::size_t> in_place = {};
  /// The kernel runs `Binding::epilogue` over its only result.
  bool epilogue = false;
  /// The op handles float16 and bfloat16 itself. Others get float32, with casts around them.
  bool halves = false;
  /// The op draws by its last input, an optional key, and its optional integer attribute `stream`.
  /// Where they are absent, the node gets the graph's key and a stream of its own. While its flag
  /// `training` is off, if it has one, it gets no key.
  bool random = false;
  /// Each result element is a copy, a sum or a mean of input elements, and their values do not
  /// decide which.
  bool routing = false;
  /// The op is linear in each of its first two inputs, and adds the third if there is one. Forward
  /// mode follows the product rule.
  bool bilinear = false;
  /// Its `vjp` looks at how the cotangents were made, to tell which parts of its results are used.
  /// Forward mode then transposes it together with the ops that use them.
  bool inspects_cotangents = false;
};

/// The axes that an op only carries from its inputs to its results: it treats each place along them
/// alone, and all alike.
enum class Carried : std::uint8_t {
  none,     ///< or not declared
  first,    ///< exactly one, as a pooling does its images
  leading,  ///< any number before those that it works on, as for a batch of matrices
  unnamed,  ///< all that its attributes do not name, as for a softmax
};

/// How an op's axes map from its inputs to its results. `vmap` needs no more, and an element-wise
/// op need not say it.
struct AxisMap {
  Carried carried = Carried::none;
  /// The attributes that name the axes that it works on. An absent list stands for all axes.
  std::vector<std::string> named = {};
  /// The positions of the inputs, besides settings, that lack the carried axes, as weights do.
  std::vector<std::size_t> shared = {};
  /// The attribute that holds the shape of its first result, if one does.
  std::string shape = {};
  /// The inputs broadcast against each other. Otherwise they have the same carried axes.
  bool broadcasts = false;
};

/// A node whose results have no types yet.
class Inference : public Node {
 public:
  /// The number of results asked for; 0 leaves it to the op.
  std::size_t requested_outputs() const { return requested_outputs_; }
  /// A new symbol for an extent that depends on a value. It must be a whole extent of a result.
  Dim fresh_dim() const;
  /// Stores an attribute in its resolved form.
  void set_attr(std::string_view name, const Attr& value) const;

 private:
  friend struct detail::Access;
  std::size_t requested_outputs_ = 0;
};

/// The types of a node's results.
using Types = std::vector<Type>;

/// One gradient per input. None, or a short list, means zero. A gradient may keep the shape to
/// which its input was broadcast.
using Gradients = std::vector<Var>;

/// A node during reverse mode.
class Backward : public Node {
 public:
  /// The cotangent of a result. At least one result has one; for the others this is none.
  Var grad(std::size_t output = 0) const { return cotangents_[output]; }
  /// Whether an input's gradient is wanted. Unwanted ones may be returned; they are dropped.
  bool needs(std::size_t input) const { return input < needs_.size() && needs_[input]; }
  /// Differentiates within any graph, such as a new body: `vjp`, with none for a zero gradient.
  Gradients differentiate(std::span<const Var> ys, std::span<const Var> xs,
                          std::span<const Var> cotangents) const;
  /// The gradients of the op's expansion, for cases that its own rule does not cover.
  Gradients differentiate_expansion() const;

 private:
  friend struct detail::Access;
  std::vector<Var> cotangents_;
  std::vector<bool> needs_;
};

/// One tangent per result. None, or a short list, means zero. A tangent may have a shape that
/// broadcasts to that of its result.
using Tangents = std::vector<Var>;

/// A node during forward mode.
class Forward : public Node {
 public:
  /// The tangent of an input, in its type. At least one input has one; for the others this is none.
  Var tangent(std::size_t input = 0) const {
    return input < tangents_.size() ? tangents_[input] : Var();
  }
  /// Whether a result's tangent is wanted. Unwanted ones may be returned; they are dropped.
  bool needs(std::size_t output) const { return output < needs_.size() && needs_[output]; }
  /// Differentiates within any graph, such as a new body: `jvp`, with none for a zero tangent.
  Tangents differentiate(std::span<const Var> ys, std::span<const Var> xs,
                         std::span<const Var> tangents) const;
  /// The tangents of the op's expansion, for cases that its own rule does not cover.
  Tangents differentiate_expansion() const;
  /// The same from the op's `vjp`.
  Tangents transpose_vjp() const;

 private:
  friend struct detail::Access;
  std::vector<Var> tangents_;
  std::vector<bool> needs_;
};

/// A node during `vmap`. Its inputs and results are those of one example.
class Batching : public Node {
 public:
  /// The number of examples.
  const Dim& count() const;
  /// Whether an input differs between the examples. At least one does. Use the others as they are.
  bool is_mapped(std::size_t input) const;
  /// An input of all examples, along a new first axis, and repeated if it is not mapped. None where
  /// an optional one is absent.
  Var examples(std::size_t input = 0) const;
  /// The same for variables that the rule has built from the inputs, for one example.
  std::vector<Var> map(const std::vector<Var>& variables) const;

 private:
  friend class detail::Batcher;
  detail::Batcher* batcher_ = nullptr;
};

/// A body that has been planned.
struct CompiledBody {
  /// Takes the body's inputs and fills its outputs, which must not overlap.
  Kernel kernel;
  /// The floating-point operations of one call.
  double flops = 0;
};

/// A node with known shapes, about to get its kernel. The kernel must not keep it or its variables.
class Binding : public Node {
 public:
  /// The extents of an operand or a result.
  Ints input_shape(std::size_t index = 0) const { return to_ints(input(index).shape()); }
  Ints output_shape(std::size_t index = 0) const { return to_ints(output(index).shape()); }
  /// The most threads that the kernel's parallel loops will have.
  int threads() const { return threads_; }
  /// Asks for that many bytes at `Buffers::scratch`.
  void reserve_scratch(std::size_t bytes) { scratch_bytes_ = bytes; }
  /// Tells the profiler how many floating-point operations a call does, a multiply-add being two.
  void count_flops(double flops) { flops_ = flops; }
  /// With the `epilogue` trait: what to run over the result.
  const Epilogue& epilogue() const { return epilogue_; }
  /// Plans a body, for the kernel to call.
  CompiledBody compile(const Graph& body) const { return compile_(body); }

 private:
  friend struct detail::Access;
  int threads_ = 1;
  std::size_t scratch_bytes_ = 0;
  double flops_ = 0;
  Epilogue epilogue_;
  std::function<CompiledBody(const Graph&)> compile_;
};

/// A node in a graph that is being rewritten. Its inputs are rewritten already.
class Rewrite : public Node {
 public:
  /// Whether nothing else reads that input, so that absorbing its producer saves work.
  bool is_only_use(std::size_t input) const;

 private:
  friend struct detail::Access;
  detail::Readers* readers_ = nullptr;
};

/// Variables that take the place of a node's results. From a rule, an empty list means "keep it".
using Results = std::vector<Var>;

/// Some ops, such as batch norm and dropout, act differently while a model is trained.
enum class Mode : std::uint8_t { inference, training };

/// A call of an op, for `check_op` to try.
struct Sample {
  /// Floating-point values are float64, and away from points where the op has no derivative.
  std::vector<std::optional<Tensor>> inputs = {};
  Attrs attrs = {};
  /// Makes this a call that the op must refuse, with a message that contains this text.
  std::string error = {};
  /// The number of results to ask for; 0 leaves it to the op.
  std::size_t outputs = 0;
  /// The positions of inputs, besides settings, whose extents the op needs as numbers.
  std::vector<std::size_t> concrete = {};
};
using Samples = std::vector<Sample>;

/// Reproducible random tensors for samples. Functions that call it are compiled for size.
class Sampler {
 public:
  /// float64 in [low, high).
  [[gnu::cold]] Tensor floats(const Ints& shape, double low = -2, double high = 2);
  /// Integers in [low, high].
  [[gnu::cold]] Tensor integers(const Ints& shape, std::int64_t low, std::int64_t high,
                                DType dtype = int64);
  /// True and false, equally often.
  [[gnu::cold]] Tensor bools(const Ints& shape);
  /// These values, as a list of int64.
  [[gnu::cold]] static Tensor list(const Ints& values);

 private:
  std::uint64_t draws_ = 0;
};

/// Everything about one op. Its functions report bad input by throwing Error; the caller adds the
/// op's name and the node. An op runs as a view, by its kernel or by its expansion.
struct OpDef {
  std::string name;
  /// One line for the op reference.
  std::string summary = {};
  std::vector<InputSpec> inputs = {};
  Domain domain = Domain::any;
  std::vector<AttrSpec> attrs = {};
  Traits traits = {};
  AxisMap axes = {};

  /// Checks the call and gives the results' types. It runs again once symbols are bound, so it only
  /// refuses what is certainly wrong. Without it, the types are those of the expansion.
  std::function<Types(const Inference&)> infer = {};

  /// The vector-Jacobian product, in differentiable ops. Without it, `jvp` is transposed, or else
  /// the expansion is differentiated.
  std::function<Gradients(const Backward&)> vjp = {};
  /// The Jacobian-vector product, in differentiable ops. Without it, `vjp` is transposed, or else
  /// the expansion is differentiated.
  std::function<Tangents(const Forward&)> jvp = {};
  /// Instead of `vjp`: why no gradient flows through this op.
  std::string no_gradient = {};

  /// An optional rule that gives the results of all examples, each along a new first axis. Where it
  /// gives nothing, `vmap` goes by `axes`, then by the expansion, and last loops over the examples.
  std::function<Results(const Batching&)> vmap = {};

  /// The op in terms of other ops, for any symbolic shapes.
  std::function<Results(const Node&)> expand = {};
  /// Plans the computation. It is not called if every result is empty.
  std::function<Kernel(Binding&)> kernel = {};
  /// Instead of `kernel`, for an element-wise op: its loop, over inputs broadcast by the planner.
  std::function<Loop(const Node&)> loop = {};

  /// An optional rule towards a cheaper graph of the same meaning.
  std::function<Results(const Rewrite&)> simplify = {};
  /// A rule that is always applied before running, with known shapes, towards the forms that the
  /// kernel handles.
  std::function<Results(const Node&)> lower = {};
  /// A rule that gives the op's form for training or for inference.
  std::function<Results(const Node&, Mode)> in_mode = {};

  /// The calls on which `check_op` tests the op.
  std::function<Samples(Sampler&)> samples = {};
  /// The op's section in the reference.
  std::string family = "custom";
};

/// Makes an op known to every graph of the process. Its name must be free and have a dot, as in
/// "acme.kepler", which that of a built-in op never has.
const OpDef& register_op(OpDef op);

/// The op of that name. Throws, with the nearest name, if there is none.
const OpDef& find_op(std::string_view name);

/// All registered ops, by name.
std::vector<const OpDef*> all_ops();

}  // namespace pullback
#pragma GCC visibility pop
