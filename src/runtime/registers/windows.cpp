// Reading and writing a few elements of an array, at places that the program computes.
#include "core/fail.hpp"
#include "graph/op_names.hpp"
#include "graph/origin.hpp"
#include "kernels/movement/indexed.hpp"
#include "kernels/movement/strided_copy.hpp"
#include "ops/kit/op.hpp"
#include "ops/shape/shared/dynamic_window.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "pullback/ops/indexing.hpp"
#include "runtime/registers/instructions.hpp"

namespace pullback::registers {
namespace {

// Some elements of the array, and those of the small operand that they correspond to.
struct Window {
  Register address;
  Ints in_array, in_operand;
};

// Lets the kernel's own check describe the indices that are out of range.
kernels::scalar::Action refusal(const Node& node, const Registers& indices,
                                std::function<void(const Ints&)> check) {
  return [indices, check = std::move(check),
          place = label(node) + ": " + node.op().name](std::byte* frame) {
    Ints values;
    for (const Register each : indices) values.push_back(in_frame<std::int64_t>(frame, each));
    with_context([&] { return place; }, [&] { check(values); });
  };
}

Register step_by(Assembler& code, const Node& node, Register address, Register index,
                 std::int64_t stride) {
  const auto size = static_cast<std::int64_t>(size_of(node.input().dtype()));
  return code.compute(Opcode::multiply_add, index, code.integer(stride * size), address);
}

Window whole_window(Register address, const Ints& shape, const kernels::View& view) {
  return {address, strided_positions(shape, view.strides, view.offset),
          strided_positions(shape, kernels::dense_view(shape).strides)};
}

// The refusal finds the indices in their registers, so those must stay as they are.
Registers pinned(Assembler& code, const Value& indices) {
  for (const Register each : indices.elements) code.address_of(each, sizeof(std::int64_t));
  return indices.elements;
}

Window dynamic_window(Assembler& code, const Node& node, Register address, Var window,
                      const Value& starts, Var given) {
  const Ints whole = to_ints(node.input().shape()), shape = to_ints(window.shape());
  const Ints axes = ops::window_axes(node, given, std::ssize(starts.elements));
  const kernels::View view = kernels::dense_view(whole);
  const auto refuse = refusal(node, pinned(code, starts),
                              [offset = ops::window_offset(node.input(), shape, axes)](
                                  const Ints& at) { offset(at.data()); });
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = axes[i];
    const Register start =
        code.checked_index(starts.elements[i], whole[axis], whole[axis] - shape[axis] + 1, refuse);
    address = step_by(code, node, address, start, view.strides[axis]);
  }
  return whole_window(address, shape, view);
}

std::vector<Window> indexed_windows(Assembler& code, const Node& node, Register address,
                                    const Value& indices, bool wraps) {
  const kernels::AroundAxis x = ops::around_axis(node.input().shape(), node.axis());
  const auto refuse = refusal(
      node, pinned(code, indices),
      [extent = x.extent, wraps](const Ints& at) { kernels::check_indices(at, extent, wraps); });
  const std::int64_t count = std::ssize(indices.elements);
  std::vector<Window> windows;
  for (std::int64_t i = 0; i < count; ++i) {
    const Register index =
        code.checked_index(indices.elements[i], wraps ? x.extent : 0, x.extent, refuse);
    windows.push_back({step_by(code, node, address, index, x.inner),
                       strided_positions({x.outer, x.inner}, {x.extent * x.inner, 1}),
                       strided_positions({x.outer, x.inner}, {count * x.inner, 1}, i * x.inner)});
  }
  return windows;
}

Registers elements_in(const Window& window, const Value& operand) {
  Registers elements;
  for (const std::int64_t position : window.in_operand)
    elements.push_back(operand.elements[position]);
  return elements;
}

}  // namespace

Value emit_lookup(Assembler& code, const Node& node, const Values& inputs) {
  const Register array = address_of(code, inputs[0]);
  std::vector<Window> windows;
  if (node.is(op::gather)) {
    windows = indexed_windows(code, node, array, inputs[1], true);
  } else if (node.is(op::dynamic_slice)) {
    windows = {dynamic_window(code, node, array, node.output(), inputs[1], node.input(1))};
  } else {
    windows = {whole_window(array, to_ints(node.output().shape()),
                            ops::slice_view(node, node.input().shape()))};
  }
  Value result = new_value(code, node.output().type());
  for (const Window& window : windows)
    load_elements(code, result.dtype, elements_in(window, result), window.address, window.in_array);
  return result;
}

Value emit_update(Assembler& code, const Node& node, const Values& inputs) {
  Value result = to_overwrite(code, inputs[0]);
  const Register array = address_of(code, result);
  const bool scatters = node.is(op::scatter);
  const std::vector<Window> windows =
      scatters
          ? indexed_windows(code, node, array, inputs[1], node.flag("wrap"))
          : std::vector{dynamic_window(code, node, array, node.input(1), inputs[2], node.input(2))};
  const bool adds = scatters && node.choice<ScatterReduction>("reduction") == ScatterReduction::add;
  for (const Window& window : windows) {
    Registers updates = elements_in(window, inputs[scatters ? 2 : 1]);
    if (adds) {
      const Value before = new_value(code, {result.dtype, {std::ssize(updates)}});
      const Value after = new_value(code, {result.dtype, {std::ssize(updates)}});
      load_elements(code, result.dtype, before.elements, window.address, window.in_array);
      for (std::size_t i = 0; i < updates.size(); ++i) {
        code.add({{Opcode::add, lane_of(result.dtype)},
                  after.elements[i],
                  before.elements[i],
                  updates[i]});
      }
      updates = after.elements;
    }
    store_elements(code, result.dtype, updates, window.address, window.in_array);
  }
  return result;
}

}  // namespace pullback::registers
