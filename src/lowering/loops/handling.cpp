#include "lowering/loops/handling.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "graph/build.hpp"
#include "graph/op_names.hpp"
#include "lowering/loops/control.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {
namespace {

// Beyond these, a kernel's vectors make up for the cost of calling it.
constexpr std::int64_t most_reduced = 32, most_permuted = 64, most_multiply_adds = 200;
constexpr std::int64_t most_indices = 8, most_updated = 64;

std::int64_t elements_of(Var x) { return element_count(x.shape()).value(); }

bool is_wide_float(Var x) { return x.dtype() == float32 || x.dtype() == float64; }

bool replaces(const Node& scatter) {
  return scatter.choice<ScatterReduction>("reduction") == ScatterReduction::none;
}

// An operand that is broadcast takes a register for each element of the result.
bool fits_when_spread(const Node& node) {
  return std::ranges::all_of(node.inputs(), [&](Var input) {
    return elements_of(node.output()) * size_of(input.dtype()) <= most_register_bytes;
  });
}

bool is_rearrangement(const Node& node) {
  const bool copies =
      is_one_of(node, {op::broadcast_to, op::concat, op::dynamic_slice, op::dynamic_update_slice,
                       op::gather, op::pad, op::slice, op::slice_backward, op::take_along_axis}) ||
      (node.is(op::permute) && elements_of(node.input()) <= most_permuted) ||
      (is_one_of(node, {op::scatter, op::scatter_along_axis}) && replaces(node));
  if (!copies) return false;
  // The kernel is tried on elements that hold their own numbers.
  constexpr std::int64_t most_in_a_byte = 250;
  std::int64_t elements = 0;
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    if (!node.input(i).exists()) continue;
    if (input_spec(node.op(), i).role == Role::value) {
      elements += elements_of(node.input(i));
    } else if (node.input(i).kind() != VarKind::constant) {
      return false;
    }
  }
  return size_of(node.output().dtype()) > 1 || elements <= most_in_a_byte;
}

bool is_small_reduction(const Node& node) {
  const DType dtype = node.input().dtype();
  return is_one_of(node, {op::sum, op::prod, op::max, op::min}) &&
         (is_wide_float(node.input()) || dtype == int64 || dtype == int32 || dtype == boolean) &&
         elements_of(node.input()) > 0 && elements_of(node.input()) <= most_reduced;
}

bool is_small_product(const Node& node) {
  if (!node.is(op::matmul) || !is_wide_float(node.output())) return false;
  const Var a = node.input();
  const std::int64_t depth = a.dim(a.rank() > 1 && node.flag("transpose_a") ? -2 : -1).value();
  return depth > 0 && depth * elements_of(node.output()) <= most_multiply_adds;
}

bool is_small_lookup(const Node& node) {
  if (!is_small(node.output()) || elements_of(node.output()) == 0) return false;
  return node.is(op::dynamic_slice) || (node.is(op::slice) && node.inputs().size() == 1) ||
         (node.is(op::gather) && elements_of(node.input(1)) <= most_indices);
}

bool is_small_update(const Node& node) {
  const auto is_few = [](Var x, std::int64_t most) {
    return elements_of(x) > 0 && elements_of(x) <= most;
  };
  if (node.is(op::dynamic_update_slice)) return is_few(node.input(1), most_updated);
  if (!node.is(op::scatter)) return false;
  const bool adds = node.choice<ScatterReduction>("reduction") == ScatterReduction::add;
  return (replaces(node) || (adds && is_wide_float(node.output()))) &&
         is_few(node.input(1), most_indices) && is_few(node.input(2), most_updated);
}

}  // namespace

std::size_t byte_size(Var variable) {
  return dense_bytes(variable.dtype(), to_ints(variable.shape()));
}

Handling handling_of(const Node& node) {
  if (node.op().traits.view) return Handling::view;
  if (control_of(node)) return Handling::control;
  const auto fits = [](Var each) { return !each.exists() || is_small(each); };
  if (std::ranges::all_of(node.inputs(), fits) && std::ranges::all_of(node.outputs(), fits)) {
    if (!node.op().kernel) return fits_when_spread(node) ? Handling::elementwise : Handling::kernel;
    if (is_rearrangement(node)) return Handling::rearrangement;
    if (is_small_reduction(node)) return Handling::reduction;
    if (is_small_product(node)) return Handling::product;
  }
  if (is_small_lookup(node)) return Handling::lookup;
  if (is_small_update(node)) return Handling::update;
  const bool updates =
      is_one_of(node, {op::dynamic_update_slice, op::scatter, op::scatter_along_axis});
  return updates && !is_small(node.output()) ? Handling::kernel_update : Handling::kernel;
}

}  // namespace pullback
