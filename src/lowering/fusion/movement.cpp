#include "lowering/fusion/movement.hpp"

#include <algorithm>
#include <cstring>

#include "core/checked.hpp"
#include "graph/op_names.hpp"
#include "kernels/fusion/broadcast.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/shape/shared/padding.hpp"
#include "ops/shape/shared/slicing.hpp"

namespace pullback {
namespace {

using kernels::dense_view;

constexpr std::size_t most_pieces = 128;

Movement::Piece whole_input(const Node& node, std::size_t input) {
  const Ints shape = to_ints(node.input(input).shape());
  return {Ints(shape.size()), shape, input, dense_view(shape)};
}

Movement one_view(const Ints& shape, kernels::View source) {
  return {shape, {{Ints(shape.size()), shape, 0, std::move(source)}}};
}

std::optional<Movement> permuting(const Node& node, const Ints& shape) {
  constexpr std::int64_t few_elements = 256;
  const std::optional<Ints> perm = ops::permutation_of(node.output());
  if (!perm || perm->empty() ||
      (perm->back() + 1 != std::ssize(shape) && checked_product(shape) > few_elements))
    return {};
  return one_view(shape, {0, ops::permuted(whole_input(node, 0).source.strides, *perm)});
}

std::optional<Movement> concatenating(const Node& node, const Ints& shape) {
  if (node.inputs().size() > most_pieces) return {};
  Movement movement{shape};
  const std::int64_t axis = node.axis();
  for (std::int64_t begin = 0; movement.pieces.size() < node.inputs().size();) {
    Movement::Piece& piece =
        movement.pieces.emplace_back(whole_input(node, movement.pieces.size()));
    piece.begin[axis] = begin;
    begin += piece.extents[axis];
  }
  return movement;
}

std::optional<Movement> placing(const Node& node, const Ints& shape) {
  Movement::Piece piece = whole_input(node, 0);
  const std::vector<ops::AxisSlice> slices = ops::axis_slices(node, node.output().shape());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (slices[axis].step != 1 && piece.extents[axis] > 1) return {};
    piece.begin[axis] = slices[axis].first.value();
  }
  return Movement{shape, {piece}};
}

Movement padding(const Node& node, const Ints& shape) {
  Movement::Piece piece = whole_input(node, 0);
  const std::vector<std::optional<ops::AxisPads>> pads = ops::axis_pads(node);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t before = pads[axis]->before.value();
    const std::int64_t begin = piece.begin[axis] = std::clamp<std::int64_t>(before, 0, shape[axis]);
    piece.extents[axis] = std::clamp(before + piece.extents[axis], begin, shape[axis]) - begin;
    if (piece.extents[axis] > 0)
      piece.source.offset += (begin - before) * piece.source.strides[axis];
  }
  Movement movement{shape, {piece}};
  const Tensor value = Tensor::full(node.input().dtype(), {}, node.number("value"));
  std::memcpy(&movement.fill, value.data(), value.byte_size());
  return movement;
}

// Constant indices in a few evenly spaced runs, such as those of a padding that repeats elements.
std::optional<Movement> gathering(const Node& node) {
  constexpr std::size_t most_runs = 8;
  if (node.input(1).kind() != VarKind::constant) return {};
  const std::span indices = node.input(1).value().values<std::int64_t>();
  const Movement::Piece whole = whole_input(node, 0);
  const std::int64_t axis = node.axis();
  const std::int64_t extent = whole.extents[axis];
  Movement movement{whole.extents};
  movement.shape[axis] = std::ssize(indices);
  std::int64_t previous = 0, place = 0;
  for (std::int64_t index : indices) {
    if (index < -extent || index >= extent) return {};
    if (index < 0) index += extent;
    const std::int64_t stride = (index - previous) * whole.source.strides[axis];
    Movement::Piece* const run = place == 0 ? nullptr : &movement.pieces.back();
    // A jump is no step of a run, or a wrapped border would take the interior's first element.
    const bool starts = run && run->extents[axis] == 1 && std::abs(index - previous) <= 1;
    if (starts || (run && run->extents[axis] > 1 && run->source.strides[axis] == stride)) {
      run->source.strides[axis] = stride;
      ++run->extents[axis];
    } else {
      if (movement.pieces.size() == most_runs) return {};
      Movement::Piece& piece = movement.pieces.emplace_back(whole);
      piece.begin[axis] = place;
      piece.extents[axis] = 1;
      piece.source.offset = index * whole.source.strides[axis];
    }
    previous = index;
    ++place;
  }
  return movement;
}

Movement collapsed(Movement movement) {
  Ints& shape = movement.shape;
  std::erase_if(movement.pieces, [](const Movement::Piece& piece) {
    return std::ranges::count(piece.extents, 0) > 0;
  });
  for (std::int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    const std::int64_t next = axis + 1;
    const bool continues =
        next < std::ssize(shape) &&
        std::ranges::all_of(
            movement.pieces,
            [&](const Movement::Piece& piece) {
              const Ints& strides = piece.source.strides;
              return piece.extents[next] == shape[next] &&
                     (piece.extents[axis] == 1 || strides[axis] == strides[next] * shape[next]);
            });
    if (!continues && shape[axis] > 1) continue;
    for (Movement::Piece& piece : movement.pieces) {
      if (continues) {
        piece.begin[next] = piece.begin[axis] * shape[next];
        piece.extents[next] *= piece.extents[axis];
      }
      for (Ints* list : {&piece.begin, &piece.extents, &piece.source.strides})
        list->erase(list->begin() + axis);
    }
    if (continues) shape[next] *= shape[axis];
    shape.erase(shape.begin() + axis);
  }
  return movement;
}

}  // namespace

bool Movement::is_stack() const {
  const auto is_like_first = [&](const Piece& piece) { return piece.extents == pieces[0].extents; };
  return pieces.size() > 1 && std::ranges::all_of(pieces, is_like_first) &&
         std::ssize(pieces) * checked_product(pieces[0].extents) == checked_product(shape);
}

bool Movement::is_strided() const {
  if (shape.empty() || pieces.empty()) return false;
  const Piece& longest = *std::ranges::max_element(
      pieces, {}, [](const Piece& piece) { return piece.extents.back(); });
  const std::int64_t stride = longest.source.strides.back();
  return longest.extents.back() > 1 && stride != 0 && stride != 1;
}

std::optional<Movement> movement_of(const Node& node) {
  if (!node.op().traits.routing) return {};
  const Ints shape = to_ints(node.output().shape());
  std::optional<Movement> movement;
  if (node.is(op::broadcast_to)) return broadcasting(to_ints(node.input().shape()), shape);
  if (node.is(op::slice)) movement = one_view(shape, ops::slice_view(node, node.input().shape()));
  if (node.is(op::permute)) movement = permuting(node, shape);
  if (node.is(op::concat)) movement = concatenating(node, shape);
  if (node.is(op::slice_backward)) movement = placing(node, shape);
  if (node.is(op::pad)) movement = padding(node, shape);
  if (node.is(op::gather)) movement = gathering(node);
  if (!movement) return {};
  return collapsed(std::move(*movement));
}

Movement broadcasting(const Ints& shape, const Ints& output) {
  return collapsed(one_view(output, kernels::repeating_view(shape, output)));
}

}  // namespace pullback
