// The instructions of a register program. Its registers are the bytes of one frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>

#include "pullback/kernel.hpp"

namespace pullback::kernels::scalar {

/// An offset in the frame.
using Register = std::uint32_t;
inline constexpr Register no_register = std::numeric_limits<Register>::max();

/// How an instruction reads its registers. An address is an `i64`, and a bool a `u8`.
enum class Lane : std::uint8_t { f32, f64, i32, i64, u8, u16 };

constexpr std::size_t lane_bytes(Lane lane) {
  constexpr std::size_t sizes[] = {4, 8, 4, 8, 1, 2};
  return sizes[static_cast<std::size_t>(lane)];
}

/// Each gives the bits that its op's own loop gives. k is the instruction's immediate number.
enum class Opcode : std::uint8_t {
  // d = f(a, b)
  add,
  sub,
  mul,
  /// b - a
  sub_from,
  div,
  maximum,
  minimum,
  bit_and,
  bit_or,
  bit_xor,
  less,
  less_equal,
  equal,
  not_equal,
  // d = f(a)
  move,
  neg,
  abs,
  sqrt,
  exp,
  log,
  tanh,
  sigmoid,
  sin,
  cos,
  /// d = sin a, and the register k becomes cos a
  sin_cos,
  /// d = a b + c, rounded as in a matrix product
  multiply_add,
  /// d = a ? b : c
  select,
  /// d = the value at address a + k
  load,
  /// d = the index a, counted from the front and checked as the `IndexCheck` at b says
  index,

  /// The value at address a + k becomes b.
  store,
  /// k elements from d on become a.
  fill,
  /// Copies c bytes to address a from address b.
  copy,
  swap,
  /// Makes the `LoopCall` at a, with its result from d on.
  call_loop,
  /// Runs the `Action` at address a.
  invoke,

  // These go on k instructions from here.
  jump,
  /// unless a
  jump_unless,
  /// unless a < b
  jump_unless_less,
  /// if ++a < b
  count_up,
  /// if --a >= b
  count_down,
  stop,
};

/// Whether d is one register, which the instruction sets from its operands.
constexpr bool defines_register(Opcode code) { return code <= Opcode::index; }
constexpr bool is_jump(Opcode code) { return code >= Opcode::jump; }

/// What a program leaves to other code, which gets the frame.
using Action = std::function<void(std::byte* frame)>;

struct IndexCheck {
  /// What a negative index is increased by, and how many indices are valid then.
  std::int64_t wrap, count;
  /// Throws.
  const Action* refuse;
};

/// The addresses of the loop's inputs follow it.
struct LoopCall {
  Loop loop;
  std::int64_t count;
};

struct Instruction;

/// Runs an instruction and, by tail calls, those after it. At a jump it returns where to go on, or
/// null at the end. The last floating-point result is passed along in a machine register too.
using Handler = const Instruction* (*)(const Instruction*, std::byte* frame, double, float);

/// k takes the place of d, or of c where there is a d.
struct Instruction {
  Handler run;
  Register d, a, b, c;
};

/// What picks a handler.
struct Variant {
  Opcode code;
  Lane lane = Lane::i64;
  /// For a floating-point add, sub or mul: one of the first four opcodes, to apply to its result
  /// and c. Each of the two rounds.
  Opcode then = Opcode::move;
  /// 1, 2 or 3 if a, b or c is the last floating-point result.
  std::uint8_t recent = 0;
};

/// The handler for the SIMD target in use, or null if the opcode lacks that lane.
Handler handler_of(const Variant& variant);

void run_instructions(const Instruction* first, std::byte* frame);

}  // namespace pullback::kernels::scalar
