#include "kernels/scalar/assembler.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/memory.hpp"

namespace pullback::kernels::scalar {
namespace {

static_assert(sizeof(void*) == sizeof(std::int64_t), "addresses are computed as int64");

// A compiler need not turn the handlers' tail calls into jumps, so this bounds their depth.
constexpr std::size_t longest_block = 256;

// From this many adjacent elements on, one copy is quicker than a move for each.
constexpr std::size_t shortest_copy = 6;

std::size_t aligned_up(std::size_t bytes, std::size_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

}  // namespace

struct Assembler::Program {
  void run(const Buffers& buffers) const {
    std::byte* const registers = frame.get();
    for (const auto [place, i] : inputs)
      in_frame<const void*>(registers, place) = buffers.inputs[i];
    for (const auto [place, i] : outputs) in_frame<void*>(registers, place) = buffers.outputs[i];
    for (const auto [place, at] : scratch) in_frame<void*>(registers, place) = buffers.scratch + at;
    run_instructions(code.data(), registers);
  }

  std::vector<Instruction> code;
  std::shared_ptr<std::byte> frame;
  std::vector<Given> inputs, outputs, scratch;
  std::vector<std::shared_ptr<const void>> resources;
};

Register Assembler::allocate(std::size_t bytes) {
  constexpr std::size_t word = 8, vector = 32;
  const std::size_t first = aligned_up(frame_.size(), bytes < vector ? word : vector);
  if (first + bytes + word >= no_register) fail("it has too many values for one register program.");
  frame_.resize(first + std::max(bytes, word));
  exposed_.resize(frame_.size());
  return static_cast<Register>(first);
}

Register Assembler::store_bytes(const void* data, std::size_t bytes) {
  const Register first = allocate(bytes);
  std::copy_n(static_cast<const std::byte*>(data), bytes, frame_.begin() + first);
  return first;
}

Register Assembler::constant(const void* data, std::size_t bytes) {
  std::uint64_t bits = 0;
  if (bytes == 0 || bytes > sizeof bits) return store_bytes(data, bytes);
  std::memcpy(&bits, data, bytes);
  const auto [entry, is_new] = constants_.try_emplace({bytes, bits});
  if (is_new) entry->second = store_bytes(data, bytes);
  return entry->second;
}

Register Assembler::pointer(const void* address) {
  return constant(static_cast<const void*>(&address), sizeof address);
}

Register Assembler::address_of(Register first, std::size_t bytes) {
  std::fill_n(exposed_.begin() + first, bytes, true);
  return target_at(first);
}

Register Assembler::target_at(Register first) {
  return addresses_.emplace_back(Given{allocate(sizeof(void*)), first}).place;
}

Register Assembler::input(std::size_t index) {
  return inputs_.emplace_back(Given{allocate(sizeof(void*)), index}).place;
}

Register Assembler::output(std::size_t index) {
  return outputs_.emplace_back(Given{allocate(sizeof(void*)), index}).place;
}

Register Assembler::scratch(std::size_t bytes) {
  scratch_.push_back({allocate(sizeof(void*)), scratch_bytes_});
  if (__builtin_add_overflow(scratch_bytes_, aligned_up(bytes, memory_alignment),
                             &scratch_bytes_) ||
      scratch_bytes_ > PTRDIFF_MAX)
    fail("it is too large to address.");
  return scratch_.back().place;
}

void Assembler::add(const Statement& statement) {
  statements_.push_back(statement);
  statements_.back().starts_block = block_ + 1 == statements_.size();
  if (is_jump(statement.variant.code)) block_ = statements_.size();
  if (statements_.size() % longest_block != 0) return;
  const Label next = new_label();
  jump(Opcode::jump, next);
  place(next);
}

Register Assembler::compute(Opcode code, Register a, Register b, Register c) {
  const Register result = allocate(sizeof(std::int64_t));
  add({{code}, result, a, b, c});
  return result;
}

Register Assembler::advanced(Register address, std::int64_t bytes) {
  return bytes == 0 ? address : compute(Opcode::add, address, integer(bytes));
}

void Assembler::copy(Register to_address, Register from_address, std::size_t bytes) {
  copies_.push_back(bytes);
  add({.variant = {Opcode::copy},
       .a = to_address,
       .b = from_address,
       .c = integer(static_cast<std::int64_t>(bytes))});
}

void Assembler::move(std::span<const Move> moves) {
  while (!moves.empty()) {
    const auto [to, from, lane] = moves.front();
    const std::size_t size = lane_bytes(lane);
    const auto run_length = [&](std::size_t step) {
      std::size_t count = 1;
      while (count < moves.size() && moves[count].lane == lane &&
             moves[count].to == moves[0].to + count * size &&
             moves[count].from == moves[0].from + count * step)
        ++count;
      return count;
    };
    const std::size_t adjacent = run_length(size), repeated = run_length(0);
    std::size_t count = 1;
    if (adjacent >= shortest_copy) {
      count = adjacent;
      copy(target_at(to), address_of(from, count * size), count * size);
    } else if (repeated > 2) {
      count = repeated;
      add({.variant = {Opcode::fill, lane},
           .d = to,
           .a = from,
           .immediate = static_cast<std::uint32_t>(count)});
    } else {
      add({{Opcode::move, lane}, to, from});
    }
    moves = moves.subspan(count);
  }
}

void Assembler::move_results(std::vector<Move> moves) {
  compute_in_targets(std::span(statements_).subspan(block_), moves, exposed_);
  std::erase_if(moves, [](const Move& each) { return each.to == each.from; });
  std::unordered_set<Register> targets;
  for (const Move& each : moves) targets.insert(each.to);
  std::vector<Move> rescues;
  std::size_t bytes = 0;
  for (const Move& each : moves) {
    if (!targets.contains(each.from)) continue;
    bytes = aligned_up(bytes, lane_bytes(each.lane));
    rescues.push_back({static_cast<Register>(bytes), each.from, each.lane});
    bytes += lane_bytes(each.lane);
  }
  const Register spare = allocate(bytes);
  auto rescue = rescues.begin();
  for (Move& each : moves) {
    if (targets.contains(each.from)) each.from = rescue++->to += spare;
  }
  move(rescues);
  move(moves);
}

void Assembler::call(Loop loop, std::int64_t count, std::span<const Range> inputs,
                     Register result) {
  const LoopCall call{loop, count};
  const Register table = allocate(sizeof call + inputs.size() * sizeof(void*));
  std::memcpy(&frame_[table], &call, sizeof call);
  auto entry = static_cast<Register>(table + sizeof call);
  for (const auto [first, bytes] : inputs) {
    std::fill_n(exposed_.begin() + first, bytes, true);
    addresses_.push_back({entry, first});
    entry += sizeof(void*);
  }
  add({{Opcode::call_loop}, result, table});
}

const Action* Assembler::keep_action(Action action) {
  auto kept = std::make_shared<const Action>(std::move(action));
  keep(kept);
  return kept.get();
}

void Assembler::invoke(Action action) {
  add({.variant = {Opcode::invoke}, .a = pointer(keep_action(std::move(action)))});
}

Register Assembler::checked_index(Register index, std::int64_t wrap, std::int64_t count,
                                  Action refuse) {
  const IndexCheck check{wrap, count, keep_action(std::move(refuse))};
  return compute(Opcode::index, index, constant(&check, sizeof check));
}

Assembler::Label Assembler::new_label() {
  labels_.push_back(0);
  return static_cast<Label>(labels_.size() - 1);
}

void Assembler::place(Label label) { labels_[label] = block_ = statements_.size(); }

void Assembler::jump(Opcode code, Label label, Register a, Register b) {
  add({.variant = {code}, .a = a, .b = b, .immediate = label});
}

std::vector<Instruction> Assembler::encode() {
  join_arithmetic(statements_, exposed_);
  pair_sines(statements_, exposed_);
  forward_recent_results(statements_);
  std::vector<std::uint32_t> positions = {0};
  for (const Statement& each : statements_)
    positions.push_back(positions.back() + (each.is_absorbed ? 0 : 1));
  std::vector<Instruction> code;
  code.reserve(positions.back());
  for (const Statement& each : statements_) {
    if (each.is_absorbed) continue;
    Instruction instruction{handler_of(each.variant), each.d, each.a, each.b, each.c};
    if (each.variant.code == Opcode::load || each.variant.code == Opcode::fill ||
        each.variant.code == Opcode::sin_cos) {
      instruction.c = each.immediate;
    } else if (each.variant.code == Opcode::store) {
      instruction.d = each.immediate;
    } else if (is_jump(each.variant.code) && each.variant.code != Opcode::stop) {
      instruction.d = positions[labels_[each.immediate]] - static_cast<std::uint32_t>(code.size());
    }
    code.push_back(instruction);
  }
  return code;
}

ScratchKernel Assembler::finish() && {
  statements_.push_back({{Opcode::stop}});
  const auto program = std::make_shared<const Program>(
      Program{encode(), allocate_aligned(frame_.size()), std::move(inputs_), std::move(outputs_),
              std::move(scratch_), std::move(resources_)});
  std::byte* const frame = program->frame.get();
  std::ranges::copy(frame_, frame);
  for (const auto [place, first] : addresses_) in_frame<void*>(frame, place) = frame + first;
  return {[program](const Buffers& buffers) { program->run(buffers); }, scratch_bytes_};
}

}  // namespace pullback::kernels::scalar
