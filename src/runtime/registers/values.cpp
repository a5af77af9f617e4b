#include "runtime/registers/values.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/memory.hpp"
#include "lowering/loops/handling.hpp"

namespace pullback::registers {
namespace {

using kernels::scalar::Move;

Value room_for(Assembler& code, DType dtype, std::size_t bytes) {
  if (bytes > most_register_bytes) return {dtype, bytes, {}, code.scratch(bytes), true};
  Value value{dtype, bytes};
  const Register first = code.allocate(bytes);
  for (std::size_t at = 0; at < bytes; at += size_of(dtype))
    value.elements.push_back(first + static_cast<Register>(at));
  return value;
}

void add_moves(std::vector<Move>& moves, const Value& to, std::span<const Register> from) {
  for (std::size_t i = 0; i < from.size(); ++i)
    moves.push_back({to.elements[i], from[i], lane_of(to.dtype)});
}

// Splits a transfer into runs that are adjacent on both sides. `copy` gets the long ones, and
// `single` each element of the others, with an address and an offset that fits an instruction.
template <class Copy, class Single>
void in_runs(Assembler& code, std::size_t size, std::span<const Register> elements,
             Register address, std::span<const std::int64_t> positions, const Copy& copy,
             const Single& single) {
  constexpr std::size_t shortest_copy = 9;
  for (std::size_t i = 0; i < elements.size();) {
    std::size_t count = 1;
    while (i + count < elements.size() && elements[i + count] == elements[i] + count * size &&
           positions[i + count] == positions[i] + static_cast<std::int64_t>(count))
      ++count;
    const std::int64_t offset = positions[i] * static_cast<std::int64_t>(size);
    if (count >= shortest_copy) {
      copy(elements[i], code.advanced(address, offset), count * size);
      i += count;
    } else if (offset <= std::numeric_limits<std::int32_t>::max()) {
      single(elements[i++], address, static_cast<std::uint32_t>(offset));
    } else {
      single(elements[i++], code.advanced(address, offset), 0);
    }
  }
}

Ints dense_positions(const Value& value, std::size_t offset) {
  Ints positions(value.elements.size());
  std::iota(positions.begin(), positions.end(), offset / size_of(value.dtype));
  return positions;
}

}  // namespace

Lane lane_of(DType dtype) {
  if (dtype == float32 || dtype == float64) return dtype == float32 ? Lane::f32 : Lane::f64;
  const std::size_t size = size_of(dtype);
  return size == 1 ? Lane::u8 : size == 2 ? Lane::u16 : size == 4 ? Lane::i32 : Lane::i64;
}

Value new_value(Assembler& code, const Type& type) {
  return room_for(code, type.dtype, dense_bytes(type.dtype, to_ints(type.shape)));
}

Value constant_value(Assembler& code, const Tensor& tensor) {
  Value value{tensor.dtype(), tensor.byte_size()};
  if (value.bytes > most_register_bytes) {
    const auto kept = std::make_shared<const Tensor>(tensor);
    code.keep(kept);
    value.address = code.pointer(kept->data());
    return value;
  }
  const Register first = code.constant(tensor.data(), value.bytes);
  for (std::size_t at = 0; at < value.bytes; at += size_of(value.dtype))
    value.elements.push_back(first + static_cast<Register>(at));
  return value;
}

Register adjacent(Assembler& code, DType dtype, std::span<const Register> elements) {
  if (elements.empty()) return code.integer(0);
  const auto has_gap = [size = size_of(dtype)](Register a, Register b) { return b != a + size; };
  if (std::ranges::adjacent_find(elements, has_gap) == elements.end()) return elements[0];
  const Value copy = room_for(code, dtype, elements.size() * size_of(dtype));
  std::vector<Move> moves;
  add_moves(moves, copy, elements);
  code.move(moves);
  return copy.elements[0];
}

Register address_of(Assembler& code, const Value& value) {
  return value.is_large()
             ? value.address
             : code.address_of(adjacent(code, value.dtype, value.elements), value.bytes);
}

Value load(Assembler& code, const Type& type, Register address, std::size_t offset) {
  const std::size_t bytes = dense_bytes(type.dtype, to_ints(type.shape));
  if (bytes > most_register_bytes)
    return {type.dtype, bytes, {}, code.advanced(address, static_cast<std::int64_t>(offset))};
  Value value = room_for(code, type.dtype, bytes);
  load_elements(code, type.dtype, value.elements, address, dense_positions(value, offset));
  return value;
}

void store(Assembler& code, const Value& value, Register address, std::size_t offset) {
  if (!value.is_large()) {
    store_elements(code, value.dtype, value.elements, address, dense_positions(value, offset));
  } else if (const Register target = code.advanced(address, static_cast<std::int64_t>(offset));
             target != value.address) {
    code.copy(target, value.address, value.bytes);
  }
}

void load_elements(Assembler& code, DType dtype, std::span<const Register> to, Register address,
                   std::span<const std::int64_t> positions) {
  in_runs(
      code, size_of(dtype), to, address, positions,
      [&](Register first, Register source, std::size_t bytes) {
        code.copy(code.target_at(first), source, bytes);
      },
      [&](Register element, Register source, std::uint32_t offset) {
        code.add({.variant = {Opcode::load, lane_of(dtype)},
                  .d = element,
                  .a = source,
                  .immediate = offset});
      });
}

void store_elements(Assembler& code, DType dtype, std::span<const Register> from, Register address,
                    std::span<const std::int64_t> positions) {
  in_runs(
      code, size_of(dtype), from, address, positions,
      [&](Register first, Register target, std::size_t bytes) {
        code.copy(target, code.address_of(first, bytes), bytes);
      },
      [&](Register element, Register target, std::uint32_t offset) {
        code.add({.variant = {Opcode::store, lane_of(dtype)},
                  .a = target,
                  .b = element,
                  .immediate = offset});
      });
}

Value to_overwrite(Assembler& code, const Value& value) {
  if (value.is_owned) return value;
  Value copy = room_for(code, value.dtype, value.bytes);
  if (value.is_large()) code.copy(copy.address, value.address, value.bytes);
  std::vector<Move> moves;
  add_moves(moves, copy, value.elements);
  code.move(moves);
  return copy;
}

void hand_over(Assembler& code, const Values& targets, Values results) {
  Registers sources;
  std::vector<Move> moves;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Value& result = results[i];
    add_moves(moves, targets[i], result.elements);
    result.is_owned = result.is_owned && std::ranges::count(sources, result.address) == 0;
    sources.push_back(result.is_large() ? to_overwrite(code, result).address : no_register);
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Register target = targets[i].address, source = sources[i];
    if (target == source) continue;
    code.add({.variant = {Opcode::swap}, .a = target, .b = source});
    std::ranges::replace(sources, target, source);
  }
  code.move_results(std::move(moves));
}

Ints strided_positions(const Ints& shape, const Ints& strides, std::int64_t first) {
  Ints positions = {first};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Ints finer;
    for (const std::int64_t position : positions) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) finer.push_back(position + i * strides[axis]);
    }
    positions = std::move(finer);
  }
  return positions;
}

}  // namespace pullback::registers
