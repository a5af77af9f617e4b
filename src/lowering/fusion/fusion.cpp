// Fusion. Going backwards, an operation joins the pass that is the first to read its result, if
// that costs less than storing it. Every other reader comes later still, so this cannot make a
// cycle, and it takes linear time. A plain view joins all of its readers instead, and a reduction
// may wait for a pass that has its elements at hand.
#include <algorithm>

#include "graph/op_names.hpp"
#include "lowering/fusion/formulas.hpp"
#include "lowering/schedule.hpp"

namespace pullback {
namespace {

using Operation = Schedule::Operation;

bool is_loop(const Operation& operation) { return !operation.node.op().kernel; }

class Fuser {
 public:
  Fuser(Schedule& schedule, const std::vector<bool>& replaces, std::size_t operations, bool fuse)
      : schedule_(schedule),
        replaces_(replaces),
        fuse_(fuse),
        groups_(operations),
        readers_(schedule.buffers.size()) {
    for (const std::size_t id : schedule.outputs) readers_[id].last = none;
  }

  // All later operations have been added.
  void add(Operation operation, std::size_t own) {
    const auto is_needed = [&](std::size_t id) {
      return readers_[id].first != none || readers_[id].last == none;
    };
    // Passes may have read past it, to other pieces of a concatenation.
    if (std::ranges::none_of(operation.outputs, is_needed)) return;
    const bool is_empty = schedule_.buffers[operation.outputs[0]].bytes == 0;
    if (is_loop(operation) && !is_empty) return add_loop(std::move(operation), own);
    if (fuse_ && !is_empty) {
      if (const std::optional<Movement> movement = movement_of(operation.node)) {
        if (add_movement(operation, *movement, own)) return;
      } else if (const std::optional<kernels::Fold> fold = fold_of(operation.node)) {
        return add_fold(std::move(operation), *fold, own);
      }
    }
    const std::size_t index = fuse_ && takes_epilogue(operation) ? first_pass(operation) : own;
    for (const std::size_t id : operation.inputs) note_read(id, 2 * index);
    groups_[index].call.kernel = std::move(operation);
  }

  void finish() {
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      Schedule::Call& call = groups_[index].call;
      if (!call.kernel && call.loops.empty()) continue;
      if (is_better_by_kernel(call)) call = {std::move(call.loops.front())};
      if (!call.kernel && !groups_[index].replaces) call.pass.bridge_gaps();
      std::ranges::reverse(call.loops);
      std::ranges::reverse(call.outputs);
      list_buffers(schedule_, call,
                   call.kernel && readers_[call.kernel->outputs[0]].last != 2 * index + 1);
      schedule_.calls.push_back(std::move(call));
    }
  }

 private:
  static constexpr std::size_t none = Schedule::none;
  // Copying this many elements costs less than a call does.
  static constexpr std::int64_t few_elements = 64;

  struct Group {
    Schedule::Call call;
    std::vector<kernels::Fold> folds;
    bool has_loops = false, replaces = false;
    // How many more elements it computes than separate passes would.
    std::int64_t recomputed = 0;
  };
  // When a buffer is read: the kernel of group i runs at 2i, and its pass at 2i + 1.
  struct Readers {
    std::size_t first = none, last = 0;
    bool has_kernel = false;
    std::vector<std::size_t> passes;
  };

  void note_read(std::size_t id, std::size_t time) {
    if (id == none) return;
    Readers& readers = readers_[id];
    readers.first = std::min(readers.first, time);
    readers.last = std::max(readers.last, time);
    if (time % 2 == 0) {
      readers.has_kernel = true;
    } else if (readers.passes.empty() || readers.passes.back() != time / 2) {
      readers.passes.push_back(time / 2);
    }
  }

  // The group whose pass is the first to read the result, if both depend on the inputs or neither.
  std::size_t first_pass(const Operation& operation) const {
    const std::size_t time = readers_[operation.outputs[0]].first;
    return time != none && time % 2 == 1 && runs_with(operation, time / 2) ? time / 2 : none;
  }
  bool runs_with(const Operation& operation, std::size_t index) const {
    return schedule_.buffers[operation.outputs[0]].invariant ==
           schedule_.buffers[groups_[index].call.outputs[0]].invariant;
  }

  bool takes_epilogue(const Operation& kernel) const {
    if (!kernel.node.op().traits.epilogue || kernel.outputs.size() > 1) return false;
    const std::size_t index = first_pass(kernel);
    if (index == none) return false;
    const Group& group = groups_[index];
    return group.has_loops && group.folds.empty() && !group.call.kernel && !group.replaces &&
           group.call.pass.count() == schedule_.elements(kernel.outputs[0]) &&
           group.call.pass.reads_in_step(kernel.outputs[0]);
  }

  // Whether it could work in place on a kernel's result.
  bool may_be_epilogue(const Operation& loop) const {
    return is_loop(loop) && std::ranges::any_of(loop.inputs, [&](std::size_t id) {
             const Node producer = schedule_.buffers[id].variable.producer();
             return producer && producer.op().traits.epilogue && readers_[id].first == none &&
                    schedule_.elements(id) == schedule_.elements(loop.outputs[0]);
           });
  }

  // Adds an operation that the group's pass has taken in.
  void enter(Operation operation, std::size_t index, bool is_stored) {
    Group& group = groups_[index];
    const std::size_t result = operation.outputs[0];
    for (const std::size_t id : operation.inputs) {
      if (is_loop(operation) || group.call.pass.reads_of(id) > 0) note_read(id, 2 * index + 1);
    }
    if (is_stored) group.call.outputs.push_back(result);
    group.has_loops = group.has_loops || is_loop(operation);
    group.replaces = group.replaces || replaces_[result];
    group.call.loops.push_back(std::move(operation));
  }

  // Changes a group's pass, unless it would then be too large, or copy too many more elements.
  template <class Change>
  bool attempt(std::size_t index, std::int64_t most_copies, const Change& change) {
    Pass& pass = groups_[index].call.pass;
    trial_ = pass;
    if (!change(trial_) || !trial_.is_small_enough()) return false;
    if (const std::int64_t more = trial_.scattered_elements() - most_copies - few_elements;
        more > 0 && more > pass.scattered_elements())
      return false;
    std::swap(pass, trial_);
    return true;
  }

  // Lets the first pass that reads a result compute it, and store it if others need it.
  template <class Change>
  bool join_first_reader(Operation& operation, std::int64_t most_copies, bool may_repeat,
                         const Change& change) {
    const std::size_t index = fuse_ ? first_pass(operation) : none;
    if (index == none) return false;
    Group& group = groups_[index];
    const Pass& pass = group.call.pass;
    const std::size_t result = operation.outputs[0];
    const std::int64_t count = schedule_.elements(result);
    const bool is_stored = readers_[result].last != 2 * index + 1;
    const std::int64_t repeats = std::max<std::int64_t>(pass.reads_of(result) - count, 0);
    if (is_stored && (count != pass.count() || !pass.reads_in_step(result))) return false;
    // What is stored anyway is better left to be a kernel's epilogue than a fold's.
    if (!group.folds.empty() && !group.has_loops && (is_stored || may_be_epilogue(operation)))
      return false;
    if (repeats > 0 &&
        !(may_repeat && pass.count() <= 2 * count && group.recomputed + repeats <= 8 * count))
      return false;
    if (is_stored && group.call.outputs.size() >= most_outputs) return false;
    const auto joined = [&](Pass& trial) {
      if (is_stored) trial.store(result, result);
      return change(trial, repeats > 0);
    };
    if (!attempt(index, most_copies, joined)) return false;
    if (!is_stored) schedule_.buffers[result].place = Schedule::Buffer::Place::fused;
    group.recomputed += repeats;
    enter(std::move(operation), index, is_stored);
    return true;
  }

  void add_loop(Operation loop, std::size_t own) {
    const std::size_t result = loop.outputs[0];
    const std::int64_t count = schedule_.elements(result);
    std::vector<Pass::Operand> operands;
    std::int64_t most_copies = count / 2;
    for (const Var input : loop.node.inputs()) {
      Pass::Operand& operand = operands.emplace_back(Pass::Operand{loop.inputs[operands.size()]});
      const std::int64_t own_count = schedule_.elements(operand.buffer);
      operand.is_scalar = own_count == 1;
      if (own_count == count || operand.is_scalar) continue;
      operand.broadcast = broadcasting(to_ints(input.shape()), to_ints(loop.node.output().shape()));
      most_copies += count;
    }
    // A multiple is as cheap to compute at each of a stencil's points as to load.
    const bool is_multiple =
        loop.node.is(op::neg) ||
        (std::ranges::any_of(operands, &Pass::Operand::is_scalar) && loop.node.is(op::mul));
    const auto compute = [&](Pass& pass, bool repeats) {
      return pass.compute(result, operands, repeats);
    };
    if (join_first_reader(loop, most_copies, is_multiple, compute)) return;
    Pass& pass = groups_[own].call.pass = Pass(count);
    pass.store(result, result);
    compute(pass, false);
    enter(std::move(loop), own, true);
  }

  // False if it is left to its kernel.
  bool add_movement(Operation& operation, const Movement& movement, std::size_t own) {
    const std::size_t result = operation.outputs[0];
    const std::int64_t count = schedule_.elements(result);
    const auto move = [&](Pass& pass, bool /*repeats*/ = false) {
      return pass.move(result, movement, operation.inputs);
    };
    if (movement.is_strided() ? join_first_reader(operation, count + count / 2, false, move)
                              : join_all_readers(operation, movement, move))
      return true;
    Pass pass = movement.is_stack() ? Pass(result, movement, operation.inputs) : Pass(count);
    if (!movement.is_stack()) {
      pass.store(result, result);
      if (!move(pass)) return false;
    }
    if (!pass.is_small_enough()) return false;
    groups_[own].call.pass = std::move(pass);
    // It may yet be left to its kernel, which takes all inputs.
    for (const std::size_t id : operation.inputs) note_read(id, 2 * own + 1);
    enter(std::move(operation), own, true);
    return true;
  }

  // Whether no reader is left that needs the result in memory.
  template <class Change>
  bool join_all_readers(const Operation& operation, const Movement& movement, const Change& move) {
    const std::size_t result = operation.outputs[0];
    const std::int64_t count = schedule_.elements(result);
    const Readers& readers = readers_[result];
    bool is_stored = readers.has_kernel || readers.last == none;
    if (is_stored && !operation.node.is(op::broadcast_to)) return false;
    std::vector<std::size_t> passes = readers.passes;
    std::ranges::sort(passes);
    passes.erase(std::unique(passes.begin(), passes.end()), passes.end());
    for (const std::size_t index : passes) {
      const Group& group = groups_[index];
      // Pieces would cut up each repetition of a broadcast, and keep an update from being in place.
      const bool suits =
          movement.is_one_view() ||
          (runs_with(operation, index) && !group.replaces && group.call.pass.count() <= 2 * count);
      if (suits && attempt(index, std::max(count, group.call.pass.count()) * 3 / 2, move)) {
        enter(operation, index, false);
      } else {
        is_stored = true;
      }
    }
    if (!is_stored) schedule_.buffers[result].place = Schedule::Buffer::Place::fused;
    return !is_stored;
  }

  bool join_as_fold(const Operation& operation, const kernels::Fold& fold, std::size_t index) {
    const Group& group = groups_[index];
    const std::size_t operand = operation.inputs[0], result = operation.outputs[0];
    const auto is_of_other_dtype = [&](const Operation& other) {
      return fold_of(other.node) && other.node.input().dtype() != operation.node.input().dtype();
    };
    if (readers_[result].first <= 2 * index + 1 || group.call.kernel || group.replaces ||
        !runs_with(operation, index) || group.call.pass.count() != schedule_.elements(operand) ||
        group.folds.size() == most_folds || group.call.outputs.size() >= most_outputs ||
        std::ranges::any_of(group.call.loops, is_of_other_dtype))
      return false;
    std::vector<kernels::Fold> folds = group.folds;
    folds.push_back(fold);
    return kernels::can_fold_together(folds) && attempt(index, 0, [&](Pass& pass) {
             pass.store(result, operand);
             return true;
           });
  }

  void add_fold(Operation operation, const kernels::Fold& fold, std::size_t own) {
    // It goes with the only other reader of its elements. If there is none, it goes with a fold
    // nearby, with which it may share what they are computed from.
    const Readers& readers = readers_[operation.inputs[0]];
    std::size_t index = none;
    if (readers.first == readers.last && !readers.passes.empty()) index = readers.first / 2;
    if (readers.first == none && readers.last != none && latest_fold_ != none &&
        latest_fold_ - own <= kernels::ElementwiseFormula::most_instructions)
      index = latest_fold_;
    if (index == none || !is_from_loop(operation) || !join_as_fold(operation, fold, index)) {
      index = latest_fold_ = own;
      groups_[own].call.pass = Pass(schedule_.elements(operation.inputs[0]));
      groups_[own].call.pass.store(operation.outputs[0], operation.inputs[0]);
    }
    groups_[index].folds.push_back(fold);
    enter(std::move(operation), index, true);
  }

  bool is_from_loop(const Operation& fold) const {
    const Node producer = schedule_.buffers[fold.inputs[0]].variable.producer();
    return producer && !producer.op().kernel;
  }

  // A lone reduction or movement has a kernel that is tuned for it, but that of a concatenation
  // passes over the result once for each piece.
  static bool is_better_by_kernel(const Schedule::Call& call) {
    if (call.loops.size() != 1 || is_loop(call.loops[0])) return false;
    return !call.loops[0].node.is(op::concat) ||
           call.pass.scattered_elements() <= 64 * few_elements;
  }

  static constexpr std::size_t most_folds = 12, most_outputs = kernels::most_folding_outputs;

  Schedule& schedule_;
  const std::vector<bool>& replaces_;
  bool fuse_;
  // Each has the position of its last operation.
  std::vector<Group> groups_;
  std::vector<Readers> readers_;
  std::size_t latest_fold_ = none;
  Pass trial_;
};

}  // namespace

void form_calls(Schedule& schedule, std::vector<Operation> operations,
                const std::vector<bool>& replaces, bool fuse) {
  Fuser fuser(schedule, replaces, operations.size(), fuse);
  for (std::size_t i = operations.size(); i-- > 0;) fuser.add(std::move(operations[i]), i);
  fuser.finish();
}

}  // namespace pullback
