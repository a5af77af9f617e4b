// Where the values of a register program are, and how they get from one place to another.
#pragma once

#include <span>
#include <vector>

#include "kernels/scalar/assembler.hpp"
#include "pullback/graph.hpp"

namespace pullback::registers {

using kernels::scalar::Assembler;
using kernels::scalar::in_frame;
using kernels::scalar::Lane;
using kernels::scalar::no_register;
using kernels::scalar::Opcode;
using kernels::scalar::Register;
using Registers = std::vector<Register>;

/// A small value is a register for each element, so rearranging it takes no instruction. A large
/// one is dense, at the address in a register. It moves by swapping that with another's.
struct Value {
  DType dtype = float32;
  std::size_t bytes = 0;
  Registers elements = {};
  Register address = no_register;
  /// Whether a large value is in the program's scratch, and its holder may overwrite or swap it.
  bool is_owned = false;

  bool is_large() const { return address != no_register; }
};
using Values = std::vector<Value>;

/// The lane that moves elements of this dtype.
Lane lane_of(DType dtype);

/// Room for a value of the variable's type. Its elements are adjacent.
Value new_value(Assembler& code, const Type& type);
Value constant_value(Assembler& code, const Tensor& tensor);

/// The first of these elements, which are copied unless they are adjacent already.
Register adjacent(Assembler& code, DType dtype, std::span<const Register> elements);
/// A register with the address of the value, laid out densely.
Register address_of(Assembler& code, const Value& value);

/// The value that lies `offset` bytes after an address. A large one stays there.
Value load(Assembler& code, const Type& type, Register address, std::size_t offset = 0);
void store(Assembler& code, const Value& value, Register address, std::size_t offset = 0);
/// Between registers and the elements at these positions after an address.
void load_elements(Assembler& code, DType dtype, std::span<const Register> to, Register address,
                   std::span<const std::int64_t> positions);
void store_elements(Assembler& code, DType dtype, std::span<const Register> from, Register address,
                    std::span<const std::int64_t> positions);

/// A value that may be overwritten: this one if it is owned, or else a copy.
Value to_overwrite(Assembler& code, const Value& value);

/// Ends a body: its results go to the targets, all at once.
void hand_over(Assembler& code, const Values& targets, Values results);

/// For each element of a tensor of that shape, in order: the sum of its indices times the strides.
Ints strided_positions(const Ints& shape, const Ints& strides, std::int64_t first = 0);

}  // namespace pullback::registers
