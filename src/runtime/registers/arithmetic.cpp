// Element-wise ops, reductions and matrix products of values in registers.
#include <algorithm>

#include "graph/op_names.hpp"
#include "kernels/movement/strided_copy.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "runtime/registers/instructions.hpp"

namespace pullback::registers {
namespace {

struct ScalarOp {
  std::string_view op;
  Opcode code;
  /// For more elements, the op's own loop is quicker.
  std::size_t most_elements = 8;
};

constexpr ScalarOp scalar_ops[] = {
    {op::add, Opcode::add},
    {op::sub, Opcode::sub},
    {op::mul, Opcode::mul},
    {op::div, Opcode::div, 4},
    {op::maximum, Opcode::maximum},
    {op::minimum, Opcode::minimum},
    {op::bitwise_and, Opcode::bit_and},
    {op::bitwise_or, Opcode::bit_or},
    {op::bitwise_xor, Opcode::bit_xor},
    {op::less, Opcode::less},
    {op::less_equal, Opcode::less_equal},
    {op::equal, Opcode::equal},
    {op::not_equal, Opcode::not_equal},
    {op::where, Opcode::select},
    {op::neg, Opcode::neg},
    {op::abs, Opcode::abs},
    {op::sqrt, Opcode::sqrt, 4},
    {op::exp, Opcode::exp, 3},
    {op::log, Opcode::log, 3},
    {op::tanh, Opcode::tanh, 3},
    {op::sigmoid, Opcode::sigmoid, 3},
    {op::sin, Opcode::sin, 3},
    {op::cos, Opcode::cos, 3},
};

// The instruction that does the node's work on one element, if there is one and it pays.
std::optional<kernels::scalar::Variant> scalar_variant(const Node& node, std::size_t elements) {
  const auto* const row = std::ranges::find(scalar_ops, node.op().name, &ScalarOp::op);
  if (row == std::end(scalar_ops) || elements > row->most_elements) return {};
  const DType dtype = node.inputs().back().dtype();
  const bool is_own_lane = dtype == float32 || dtype == float64 || dtype == int32 ||
                           dtype == int64 || dtype == uint8 || dtype == boolean;
  const kernels::scalar::Variant variant{row->code, lane_of(dtype)};
  if ((!is_own_lane && row->code != Opcode::select) || handler_of(variant) == nullptr) return {};
  return variant;
}

// The strides with which the axes of `to` walk a dense tensor that is broadcast to them.
Ints broadcast_strides(const Ints& from, const Ints& to) {
  Ints strides = kernels::dense_view(from).strides;
  for (std::size_t axis = 0; axis < from.size(); ++axis) strides[axis] *= from[axis] == 1 ? 0 : 1;
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

Register combine(Assembler& code, Opcode opcode, Lane lane, Register a, Register b,
                 Register c = no_register) {
  const Register result = code.allocate(lane_bytes(lane));
  code.add({{opcode, lane}, result, a, b, c});
  return result;
}

// One operand of a product as a batch of matrices, by the strides of its axes.
struct Matrices {
  Matrices(const Node& node, std::size_t side) : batch(to_ints(node.input(side).shape())) {
    const bool is_vector = batch.size() == 1;
    if (is_vector) batch.insert(side == 0 ? batch.begin() : batch.end(), 1);
    const std::int64_t rows = batch[batch.size() - 2], columns = batch.back();
    batch.resize(batch.size() - 2);
    const bool transposed = !is_vector && node.flag(side == 0 ? "transpose_a" : "transpose_b");
    const bool depth_is_last = (side == 0) != transposed;
    kept = depth_is_last ? rows : columns;
    depth = depth_is_last ? columns : rows;
    kept_stride = depth_is_last ? columns : 1;
    depth_stride = depth_is_last ? 1 : columns;
  }

  Ints batch;
  std::int64_t kept, depth, kept_stride, depth_stride;
};

}  // namespace

Value emit_elementwise(Assembler& code, const Node& node, const Values& inputs) {
  const Ints shape = to_ints(node.output().shape());
  Value result = new_value(code, node.output().type());
  std::vector<Registers> operands;
  for (const Var input : node.inputs()) {
    const Registers& elements = inputs[operands.size()].elements;
    Registers& spread = operands.emplace_back();
    if (elements.size() == result.elements.size()) {
      spread = elements;
      continue;
    }
    for (const std::int64_t position :
         strided_positions(shape, broadcast_strides(to_ints(input.shape()), shape)))
      spread.push_back(elements[position]);
  }
  if (const auto variant = scalar_variant(node, result.elements.size())) {
    for (std::size_t i = 0; i < result.elements.size(); ++i) {
      const auto operand = [&](std::size_t k) {
        return k < operands.size() ? operands[k][i] : no_register;
      };
      code.add({*variant, result.elements[i], operand(0), operand(1), operand(2)});
    }
    return result;
  }
  std::vector<Assembler::Range> ranges;
  for (const Registers& operand : operands) {
    const DType dtype = inputs[ranges.size()].dtype;
    ranges.push_back({adjacent(code, dtype, operand), operand.size() * size_of(dtype)});
  }
  code.call(node.op().loop(node), std::ssize(result.elements), ranges, result.elements[0]);
  return result;
}

Value emit_reduction(Assembler& code, const Node& node, const Values& inputs) {
  const Opcode opcode = node.is(op::sum)    ? Opcode::add
                        : node.is(op::prod) ? Opcode::mul
                        : node.is(op::max)  ? Opcode::maximum
                                            : Opcode::minimum;
  const DType dtype = node.output().dtype();
  const Lane lane = lane_of(dtype);
  const auto [outer, extent, inner] = ops::reduced_run(node);
  Value result{dtype, outer * inner * size_of(dtype)};
  for (const std::int64_t first : strided_positions({outer, inner}, {extent * inner, 1})) {
    Registers terms;
    for (std::int64_t i = 0; i < extent; ++i)
      terms.push_back(inputs[0].elements[first + i * inner]);
    // The kernel's sums start from 0, so none is -0.
    if (opcode == Opcode::add && is_floating(dtype)) terms.push_back(code.integer(0));
    for (std::size_t step = 1; step < terms.size(); step *= 2) {
      for (std::size_t i = 0; i + step < terms.size(); i += 2 * step)
        terms[i] = combine(code, opcode, lane, terms[i], terms[i + step]);
    }
    result.elements.push_back(terms[0]);
  }
  return result;
}

Value emit_product(Assembler& code, const Node& node, const Values& inputs) {
  const Matrices a(node, 0), b(node, 1);
  Ints batch = to_ints(node.output().shape());
  batch.resize(std::max(a.batch.size(), b.batch.size()));
  // For each element of the result: where its row of a starts, or its column of b.
  const auto starts = [&](const Matrices& own, std::int64_t down, std::int64_t across) {
    Ints shape = batch, strides = broadcast_strides(own.batch, batch);
    for (std::int64_t& stride : strides) stride *= own.kept * own.depth;
    shape.insert(shape.end(), {a.kept, b.kept});
    strides.insert(strides.end(), {down, across});
    return strided_positions(shape, strides);
  };
  const Ints rows = starts(a, a.kept_stride, 0), columns = starts(b, 0, b.kept_stride);
  const Lane lane = lane_of(node.output().dtype());
  const bool has_bias = node.input(2).exists();
  Value result = new_value(code, node.output().type());
  Registers sums(rows.size(), code.integer(0));
  // The elements take turns, so that none waits for its last step.
  for (std::int64_t k = 0; k < a.depth; ++k) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const bool is_last = k + 1 == a.depth && !has_bias;
      const Register next = is_last ? result.elements[i] : code.allocate(lane_bytes(lane));
      code.add({{Opcode::multiply_add, lane},
                next,
                inputs[0].elements[rows[i] + k * a.depth_stride],
                inputs[1].elements[columns[i] + k * b.depth_stride],
                sums[i]});
      sums[i] = next;
    }
  }
  for (std::size_t i = 0; has_bias && i < sums.size(); ++i)
    code.add({{Opcode::add, lane}, result.elements[i], sums[i], inputs[2].elements[i % b.kept]});
  return result;
}

}  // namespace pullback::registers
