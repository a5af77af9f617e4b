// The jumps of branches and loops, and what a loop does with its tape.
#include <algorithm>
#include <cstddef>
#include <limits>

#include "graph/format.hpp"
#include "graph/origin.hpp"
#include "lowering/loops/handling.hpp"
#include "runtime/registers/emitter.hpp"
#include "runtime/registers/tape.hpp"

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace pullback::registers {
namespace {

Values borrowed(std::span<const Value> values) {
  Values copies(values.begin(), values.end());
  for (Value& each : copies) each.is_owned = false;
  return copies;
}

Values concatenated(std::initializer_list<std::span<const Value>> lists) {
  Values all;
  for (const std::span<const Value> list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

double flops_of(const Calls& calls) {
  double flops = 0;
  for (const KernelCall& call : calls) flops += call.flops;
  return flops;
}

// Where values of these types lie in a record or a checkpoint.
struct Packing {
  explicit Packing(std::span<const Var> variables) {
    std::size_t widest = sizeof(std::int64_t);
    for (const Var each : variables) {
      const std::size_t alignment = is_small(each) ? size_of(each.dtype()) : cache_line;
      offsets.push_back((bytes + alignment - 1) / alignment * alignment);
      bytes = offsets.back() + byte_size(each);
      widest = std::max(widest, alignment);
    }
    bytes = (std::max<std::size_t>(bytes, 1) + widest - 1) / widest * widest;
  }

  static constexpr std::size_t cache_line = 64;
  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;
};

std::span<const Var> carry_of(const Control& loop) {
  return std::span(loop.bodies[0]->outputs()).first(loop.carries);
}

// An array with a row for each trip.
struct Rows {
  Register first, stride;

  Register at(Assembler& code, Register trip) const {
    return code.compute(Opcode::multiply_add, trip, stride, first);
  }
};

// The registers that a tape fills in.
struct StretchRegisters {
  explicit StretchRegisters(Assembler& code)
      : first(code.allocate(sizeof(Tape::Stretch))),
        end(first + offsetof(Tape::Stretch, end)),
        origin(first + offsetof(Tape::Stretch, origin)),
        has_state(first + offsetof(Tape::Stretch, has_state)),
        state(first + offsetof(Tape::Stretch, state)) {}

  Register first, end, origin, has_state, state;
};

// One loop's state and operands, from which its trips are written.
class Trips {
 public:
  // `operands` are the sequences and the shared values. A loop with a source numbers its trips as
  // that does, and counts down.
  Trips(Emitter& emitter, const Control& loop, Values first_carry, std::span<const Value> operands)
      : carry(std::move(first_carry)),
        emitter_(emitter),
        code_(emitter.code),
        loop_(loop),
        shared_(borrowed(operands.subspan(loop.sequences, loop.shared))) {
    for (std::size_t i = 0; i < loop.sequences; ++i)
      sequences_.push_back(rows(address_of(code_, operands[i]), arguments_[loop.carries + i]));
  }

  void stack_into(Register address) {
    stacks_.push_back(rows(address, loop_.bodies[0]->outputs()[loop_.carries + stacks_.size()]));
  }

  void leave_unless_condition(Assembler::Label done, Calls& calls) {
    KernelCall condition{"condition"};
    const Values verdict = emit_body(emitter_, *loop_.bodies[1],
                                     concatenated({borrowed(carry), shared_}), condition.body);
    code_.jump(Opcode::jump_unless, done, verdict[0].elements[0]);
    condition.flops = flops_of(condition.body);
    calls.push_back(std::move(condition));
  }

  // `tape` is where the record of trip 0 would be, on the tape that it writes or reads.
  void emit_trip(Register trip, Register tape, Calls& calls) {
    const std::size_t earlier_copies = code_.copies().size();
    Values arguments = carry;
    for (const Rows& each : sequences_)
      arguments.push_back(load(code_, arguments_[arguments.size()].type(), each.at(code_, trip)));
    const Packing packing((loop_.source ? *loop_.source : loop_).recorded());
    const Rows records{tape, code_.integer(static_cast<std::int64_t>(packing.bytes))};
    const bool uses_tape = loop_.source ? !loop_.recalled.empty() : !packing.offsets.empty();
    const Register record = uses_tape ? records.at(code_, trip) : no_register;
    for (const std::size_t i : loop_.recalled)
      arguments.push_back(
          load(code_, arguments_[arguments.size()].type(), record, packing.offsets[i]));
    arguments = concatenated({arguments, shared_});

    // What is recorded as it comes goes first, so that the next carry can be computed in its place.
    const std::span<const Var> recorded = loop_.recorded();
    Registers destinations(loop_.carries + loop_.stacked + recorded.size(), no_register);
    for (std::size_t i = 0; i < stacks_.size(); ++i)
      destinations[loop_.carries + i] = stacks_[i].at(code_, trip);
    std::vector<bool> is_stored(recorded.size());
    for (std::size_t i = 0; i < recorded.size(); ++i) {
      const std::size_t position = std::ranges::find(arguments_, recorded[i]) - arguments_.begin();
      is_stored[i] = position < arguments.size();
      if (is_stored[i]) store(code_, arguments[position], record, packing.offsets[i]);
    }
    const Values results = emit_body(emitter_, *loop_.bodies[0], arguments, calls, destinations);
    for (std::size_t i = loop_.carries; i < loop_.carries + stacks_.size(); ++i)
      store(code_, results[i], destinations[i]);
    for (std::size_t i = 0; i < recorded.size(); ++i) {
      if (!is_stored[i])
        store(code_, results[loop_.carries + loop_.stacked + i], record, packing.offsets[i]);
    }
    hand_over(code_, carry, results);
    std::size_t copied = 0;
    for (const std::size_t bytes : std::span(code_.copies()).subspan(earlier_copies))
      copied += bytes > most_register_bytes ? bytes : 0;
    if (copied > 0) calls.push_back({"copy arrays", "", fmt::format("({} bytes a trip)", copied)});
  }

  const Values carry;

 private:
  Rows rows(Register address, Var row) const {
    const auto bytes = static_cast<std::int64_t>(byte_size(row));
    const bool descends = loop_.source ? loop_.source->reverse : loop_.reverse;
    if (!descends) return {address, code_.integer(bytes)};
    return {code_.advanced(address, (*loop_.limit - 1) * bytes), code_.integer(-bytes)};
  }

  Emitter& emitter_;
  Assembler& code_;
  const Control& loop_;
  std::vector<Var> arguments_ = loop_.bodies[0]->inputs();
  Values shared_;
  std::vector<Rows> sequences_, stacks_;
};

Register counter_from(Assembler& code, Register start) {
  return code.compute(Opcode::move, start, no_register);
}

// Gives a register with the address of the tape, if it has one.
Register emit_way_out(Emitter& emitter, const Control& loop, Trips& trips, Calls& calls) {
  Assembler& code = emitter.code;
  const std::int64_t limit = loop.limit.value_or(std::numeric_limits<std::int64_t>::max());
  const Packing record(loop.recorded()), state(carry_of(loop));
  const bool has_records = !record.offsets.empty();
  std::shared_ptr<Tape> tape;
  if (loop.records) {
    tape = std::make_shared<Tape>(Tape::Layout{record.bytes, state.bytes, has_records ? limit : 0,
                                               !loop.has_condition(), loop.may_checkpoint});
    code.keep(tape);
    emitter.held_bytes += tape->bytes();
  }
  const Register trip = counter_from(code, code.integer(0));
  const Assembler::Label more = code.new_label(), top = code.new_label(), done = code.new_label();
  code.place(more);
  code.jump(Opcode::jump_unless_less, done, trip, code.integer(limit));
  const StretchRegisters room(code);
  if (has_records) {
    code.invoke([tape, trip, room](std::byte* frame) {
      in_frame<Tape::Stretch>(frame, room.first) =
          tape->room_from(in_frame<std::int64_t>(frame, trip));
    });
    code.jump(Opcode::jump_unless_less, top, code.integer(0), room.has_state);
    for (std::size_t i = 0; loop.may_checkpoint && i < loop.carries; ++i)
      store(code, trips.carry[i], room.state, state.offsets[i]);
  }
  code.place(top);
  if (loop.has_condition()) trips.leave_unless_condition(done, calls);
  trips.emit_trip(trip, room.origin, calls);
  code.jump(Opcode::count_up, top, trip, has_records ? room.end : code.integer(limit));
  if (has_records) {
    code.jump(Opcode::jump, more);
    calls.push_back({"record on a tape", "", fmt::format("({} bytes a trip)", record.bytes)});
  }
  code.place(done);
  if (!tape) return no_register;
  code.add({.variant = {Opcode::store}, .a = code.pointer(&tape->trips), .b = trip});
  return code.pointer(tape.get());
}

void emit_replay(Emitter& emitter, const Control& loop, std::span<const Value> operands,
                 const StretchRegisters& stretch, Calls& calls) {
  Assembler& code = emitter.code;
  const Assembler::Label top = code.new_label(), done = code.new_label();
  code.jump(Opcode::jump_unless_less, done, code.integer(0), stretch.has_state);
  const Packing state(carry_of(loop));
  Values carry;
  for (const Var each : carry_of(loop)) {
    const Value stored = load(code, each.type(), stretch.state, state.offsets[carry.size()]);
    carry.push_back(stored.is_large() ? to_overwrite(code, stored) : stored);
  }
  Trips trips(emitter, loop, carry, operands);
  const Register trip = counter_from(code, stretch.first);
  KernelCall replay{"replay from checkpoints, if the tape outgrows its budget"};
  code.place(top);
  trips.emit_trip(trip, stretch.origin, replay.body);
  code.jump(Opcode::count_up, top, trip, stretch.end);
  code.place(done);
  calls.push_back(std::move(replay));
}

// `operands` are the tape and what a replay needs.
void emit_way_back(Emitter& emitter, const Control& loop, Trips& trips,
                   std::span<const Value> operands, Calls& calls) {
  Assembler& code = emitter.code;
  const Register tape = operands[0].elements[0], trip = code.allocate(sizeof(std::int64_t));
  code.address_of(tape, sizeof(Tape*));
  const StretchRegisters stretch(code);
  code.invoke([tape, stretch](std::byte* frame) {
    in_frame<std::int64_t>(frame, stretch.first) = in_frame<const Tape*>(frame, tape)->trips;
  });
  const Assembler::Label more = code.new_label(), top = code.new_label(), done = code.new_label();
  code.place(more);
  code.jump(Opcode::jump_unless_less, done, code.integer(0), stretch.first);
  code.invoke([tape, stretch, trip, recalls = !loop.recalled.empty()](std::byte* frame) {
    auto& now = in_frame<Tape::Stretch>(frame, stretch.first);
    now = recalls ? in_frame<Tape*>(frame, tape)->stretch_before(now.first)
                  : Tape::Stretch{0, now.first};
    in_frame<std::int64_t>(frame, trip) = now.end - 1;
  });
  if (loop.source->may_checkpoint && !loop.recalled.empty())
    emit_replay(emitter, *loop.source, operands.subspan(1), stretch, calls);
  code.place(top);
  trips.emit_trip(trip, stretch.origin, calls);
  code.jump(Opcode::count_down, top, trip, stretch.first);
  code.jump(Opcode::jump, more);
  code.place(done);
}

Values emit_loop(Emitter& emitter, const Control& loop, std::span<const Value> inputs,
                 KernelCall& call, const Registers& destinations) {
  Assembler& code = emitter.code;
  Values results;
  for (const Value& first : inputs.first(loop.carries))
    results.push_back(to_overwrite(code, first));
  const std::span<const Value> operands = inputs.subspan(loop.carries);
  Trips trips(emitter, loop, results, operands);
  for (std::size_t i = loop.carries; i < loop.carries + loop.stacked; ++i) {
    const Type& type = loop.results[i];
    const bool is_given = i < destinations.size() && destinations[i] != no_register;
    results.push_back(is_given ? load(code, type, destinations[i]) : new_value(code, type));
    trips.stack_into(address_of(code, results.back()));
  }
  if (loop.source) {
    emit_way_back(emitter, loop, trips, operands.subspan(loop.sequences + loop.shared), call.body);
  } else if (const Register tape = emit_way_out(emitter, loop, trips, call.body); loop.records) {
    results.push_back({int64, sizeof(Tape*), {tape}});
  }
  // Where the number of trips is not known, one counts.
  const std::int64_t counted = loop.has_condition() ? 1 : loop.limit.value_or(1);
  call.flops = flops_of(call.body) * static_cast<double>(counted);
  return results;
}

Values emit_branch(Emitter& emitter, const Control& branch, const Values& inputs, KernelCall& call,
                   const Registers& destinations) {
  Assembler& code = emitter.code;
  // Results with a destination are stored there, and the others are handed over.
  const auto is_given = [&](std::size_t i) {
    return i < destinations.size() && destinations[i] != no_register;
  };
  Values results, targets;
  for (const Type& type : branch.results) {
    const std::size_t i = results.size();
    results.push_back(is_given(i) ? load(code, type, destinations[i]) : new_value(code, type));
    if (!is_given(i)) targets.push_back(results.back());
  }
  const auto emit_side = [&](std::size_t side, const char* name) {
    KernelCall& listed = call.body.emplace_back(KernelCall{name});
    const Values found = emit_body(emitter, *branch.bodies[side],
                                   {inputs.begin() + 1, inputs.end()}, listed.body, destinations);
    Values handed;
    for (std::size_t i = 0; i < found.size(); ++i)
      is_given(i) ? store(code, found[i], destinations[i]) : handed.push_back(found[i]);
    hand_over(code, targets, handed);
    listed.flops = flops_of(listed.body);
    call.flops = std::max(call.flops, listed.flops);
  };
  const Assembler::Label otherwise = code.new_label(), done = code.new_label();
  code.jump(Opcode::jump_unless, otherwise, inputs[0].elements[0]);
  emit_side(0, "then_branch");
  code.jump(Opcode::jump, done);
  code.place(otherwise);
  emit_side(1, "else_branch");
  code.place(done);
  return results;
}

}  // namespace

KernelCall describe_control(const Node& node) {
  KernelCall call{std::string(control_of(node)->name), label(node)};
  const auto listed = [&](std::span<const Var> variables) {
    constexpr std::size_t most_listed = 16;
    std::string text;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      call.bytes += byte_size(variables[i]);
      if (i <= most_listed)
        text += (i == 0 ? "" : ", ") + (i < most_listed ? to_string(variables[i].type()) : "...");
    }
    return text;
  };
  call.types = "(" + listed(node.inputs()) + ") -> ";
  call.types += listed(node.outputs());
  return call;
}

Values emit_control(Emitter& emitter, const Node& node, const Values& inputs, KernelCall& call,
                    const Registers& destinations) {
  const Control& control = *control_of(node);
  if (control.kind == Control::Kind::loop)
    return emit_loop(emitter, control, inputs, call, destinations);
  if (control.kind == Control::Kind::branch)
    return emit_branch(emitter, control, inputs, call, destinations);
  Values results = emit_body(emitter, *control.bodies[0], inputs, call.body);
  call.flops = flops_of(call.body);
  return results;
}

}  // namespace pullback::registers
// NOLINTEND(misc-no-recursion)
