// Running graphs on the CPU.
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// The value of an input, of exactly its dtype.
struct Feed {
  Var input;
  Tensor value;
};
/// The inputs of one run, in any order.
using Feeds = std::vector<Feed>;

/// A new value for a parameter or state, stored once the run has read all old values. It takes the
/// place of the declared update. The first run may allocate a second buffer for the target, and a
/// feed that is the target's own memory is copied.
struct Update {
  Var target;
  Var next;
  bool operator==(const Update&) const = default;
};

/// What a plan is for.
struct Signature {
  /// The inputs that each run feeds, in that order. They must include those that are needed.
  std::vector<Var> inputs = {};
  /// Sizes for the symbols in their shapes: `{{"batch", 64}}`.
  Bindings dims = {};
  std::vector<Var> outputs = {};
  /// Beside these, a run stores the declared update of each state that it reads.
  std::vector<Update> updates = {};
};

/// One of the kernel calls that a plan consists of.
struct KernelCall {
  /// The op, and those that are fused into it: "conv+add+relu".
  std::string op;
  /// What the call is for, as the graph names it: `gradient of "conv1"`.
  std::string node;
  /// The types of its inputs and results.
  std::string types;
  /// Floating-point operations, where the op counts them.
  double flops = 0;
  /// The size of its inputs and results.
  std::size_t bytes = 0;
  /// For a loop, a branch or a register program: the calls inside it, each listed once. Its own
  /// `flops` include theirs.
  std::vector<KernelCall> body = {};
};

/// A computation that is ready to run: simplified, lowered, and laid out in one arena. Copies are
/// the same plan, and to run it while it is running is an error. One that has been moved from may
/// only be assigned to or destroyed.
class Plan {
 public:
  /// Runs on one tensor per input and writes into one per output, without allocating. An output of
  /// another dtype or shape is replaced by a new tensor, unless it borrows memory: that is an
  /// error.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs);
  /// Runs, and returns new tensors.
  std::vector<Tensor> run(std::span<const Tensor> inputs);
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs) {
    return run({inputs.begin(), inputs.size()});
  }

  /// The bytes that hold intermediate values.
  std::size_t arena_bytes() const;
  /// The calls of one run, in order. Those that only prepare weights are left out.
  std::vector<KernelCall> calls() const;
  /// Whether all of it is planned. If not, a shape depends on a value, and what follows that is
  /// planned and counted once a run has seen the value.
  bool is_complete() const;
  /// One line per kernel call, for reading. Calls marked `once` run again only when a weight has
  /// changed. The calls of a body are indented below their loop or branch.
  std::string describe() const;

 private:
  friend class Interpreter;
  struct [[gnu::visibility("hidden")]] Impl;
  explicit Plan(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<Impl> impl_;
};

/// Sees each kernel call once it has run, with the time that it took. It sees the kernels that a
/// body calls on each trip, and then the loop or the branch with the rest of the time.
using KernelObserver = std::function<void(const KernelCall&, std::chrono::nanoseconds)>;

/// Options of an `Interpreter`.
struct InterpreterOptions {
  /// 0 uses every processor, within the container's quota. Results have the same bits for any
  /// number.
  int threads = 0;
  /// Off, the graph runs node by node as it was written.
  bool optimize = true;
  /// How many plans `run` keeps; the least recently used goes first. They share one arena.
  std::size_t cached_plans = 256;
  /// Fills each kernel's results and scratch with NaN before it runs, to expose a custom kernel
  /// that counts on what they held.
  bool poison_memory = false;
  /// For profiling. It is called on the thread that runs the plan, and must not throw.
  KernelObserver observer = {};
  /// Gets a line for each phase of planning, and for each of the optimiser's rules that fires.
  std::function<void(std::string_view)> trace = {};
  /// Lets only that many of the numbered rules in that trace fire, to find the one behind a wrong
  /// result. The body of a loop or a branch counts afresh.
  std::optional<std::int64_t> stop_after = {};
};

/// Runs a graph, which may go on growing. Threads that share an interpreter take turns. With one
/// each they share the graph's weights, and may run at once while nothing changes or updates the
/// graph. One that has been moved from may only be assigned to or destroyed.
class Interpreter {
 public:
  /// It keeps the graph's contents alive.
  explicit Interpreter(const Graph& graph, const InterpreterOptions& options = {});
  Interpreter(Interpreter&&) noexcept;
  Interpreter& operator=(Interpreter&&) noexcept;
  ~Interpreter();

  /// Computes any variables, planning first if these shapes are new.
  Tensor run(Var output, const Feeds& feeds = {});
  std::vector<Tensor> run(const std::vector<Var>& outputs, const Feeds& feeds = {},
                          const std::vector<Update>& updates = {});
  std::vector<Tensor> run(std::initializer_list<Var> outputs, const Feeds& feeds = {},
                          const std::vector<Update>& updates = {}) {
    return run(std::vector<Var>(outputs), feeds, updates);
  }

  /// Binds the symbols, checks all that depended on them, and plans.
  Plan prepare(const Signature& signature);

 private:
  struct [[gnu::visibility("hidden")]] Impl;
  std::unique_ptr<Impl> impl_;
};

/// The sizes that these feeds give to the symbols of their inputs. Throws if a feed does not fit
/// its input, or if two disagree.
Bindings bind_dims(const Feeds& feeds);

}  // namespace pullback
#pragma GCC visibility pop
