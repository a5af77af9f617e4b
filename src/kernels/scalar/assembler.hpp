// Writes a register program, and makes a kernel of it.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "kernels/scalar/peephole.hpp"
#include "kernels/tiling/axis.hpp"

namespace pullback::kernels::scalar {

class Assembler {
 public:
  using Label = std::uint32_t;
  struct Range {
    Register first;
    std::size_t bytes;
  };

  /// New registers, which hold zeros at first.
  Register allocate(std::size_t bytes);
  /// Registers that hold these bytes, and that nothing may write.
  Register constant(const void* data, std::size_t bytes);
  Register integer(std::int64_t value) { return constant(&value, sizeof value); }
  Register pointer(const void* address);

  /// A register with the address of these registers, for reading or writing them.
  Register address_of(Register first, std::size_t bytes);
  /// The same for registers that are only written through it.
  Register target_at(Register first);
  /// A register with the address of one of the kernel's operands, or of new scratch memory. Each
  /// run sets it anew.
  Register input(std::size_t index);
  Register output(std::size_t index);
  Register scratch(std::size_t bytes);

  void add(const Statement& statement);
  /// Adds an instruction that sets a new int64, and gives that.
  Register compute(Opcode code, Register a, Register b, Register c = no_register);
  /// The address `bytes` after the one in a register.
  Register advanced(Register address, std::int64_t bytes);
  void copy(Register to_address, Register from_address, std::size_t bytes);
  /// Makes the moves one after the other.
  void move(std::span<const Move> moves);
  /// Makes them all at once, as the last statements of a body. Its other values end here.
  void move_results(std::vector<Move> moves);

  void call(Loop loop, std::int64_t count, std::span<const Range> inputs, Register result);
  void invoke(Action action);
  /// The index, counted from the front. `refuse` throws if it is out of range.
  Register checked_index(Register index, std::int64_t wrap, std::int64_t count, Action refuse);

  Label new_label();
  /// Lets the label stand for the next statement.
  void place(Label label);
  void jump(Opcode code, Label label, Register a = no_register, Register b = no_register);

  /// The kernel keeps this alive.
  void keep(std::shared_ptr<const void> resource) { resources_.push_back(std::move(resource)); }
  /// The bytes of each copy so far.
  const std::vector<std::size_t>& copies() const { return copies_; }
  std::size_t frame_bytes() const { return frame_.size(); }

  /// Ends the program. The kernel has a frame of its own, so one thread may run it at a time.
  ScratchKernel finish() &&;

 private:
  struct Program;
  /// A register that each run sets from the buffers.
  struct Given {
    Register place;
    std::size_t index;
  };

  Register store_bytes(const void* data, std::size_t bytes);
  const Action* keep_action(Action action);
  std::vector<Instruction> encode();

  std::vector<Statement> statements_;
  std::size_t block_ = 0;
  std::vector<std::size_t> labels_, copies_;
  std::vector<std::byte> frame_;
  Exposed exposed_;
  std::map<std::pair<std::size_t, std::uint64_t>, Register> constants_;
  /// Registers that get the address of the register at `index`.
  std::vector<Given> addresses_;
  std::vector<Given> inputs_, outputs_, scratch_;
  std::size_t scratch_bytes_ = 0;
  std::vector<std::shared_ptr<const void>> resources_;
};

/// What an action finds in a register, and how it sets one.
template <class T>
T& in_frame(std::byte* frame, Register place) {
  return *reinterpret_cast<T*>(frame + place);
}

}  // namespace pullback::kernels::scalar
