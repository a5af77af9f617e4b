// Pieces that make up the tensor from which they were cut.
#include <algorithm>

#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback::ops {
namespace {

// All of a tensor but for one axis, of which it has `length` indices from `start` on.
struct Piece {
  Var whole;
  std::int64_t axis, start, length;
};

std::optional<Piece> before_view(Piece piece, const Node& view) {
  const kernels::AroundAxis after = around_axis(piece.whole.shape(), piece.axis);
  piece.whole = view.input();
  for (piece.axis = 0; piece.axis < piece.whole.rank(); ++piece.axis) {
    const kernels::AroundAxis before = around_axis(piece.whole.shape(), piece.axis);
    if (before.outer == after.outer && before.extent == after.extent) return piece;
  }
  return {};
}

std::optional<Piece> before_concat(Piece piece, const Node& concat) {
  for (const Var part : concat.inputs()) {
    const std::int64_t extent = part.dim(piece.axis).value();
    if (piece.start >= 0 && piece.start + piece.length <= extent)
      return Piece{part, piece.axis, piece.start, piece.length};
    piece.start -= extent;
  }
  return {};
}

// Where on the piece's axis an op that cuts only that axis starts.
std::optional<Dim> cut_start(const Piece& piece, const Node& cut) {
  if (cut.is(op::narrow) && cut.axis() == piece.axis) return cut.dim("start");
  if (cut.is(op::split) && cut.axis() == piece.axis) {
    Dim start = 0;
    for (std::size_t i = 0; cut.output(i) != piece.whole; ++i)
      start = start + cut.output(i).dim(piece.axis);
    return start;
  }
  if (!cut.is(op::slice) || cut.inputs().size() > 1) return {};
  const Shape& shape = cut.input().shape();
  const std::vector<AxisSlice> slices = axis_slices(cut, shape);
  if (std::ranges::any_of(slices, [](const AxisSlice& each) { return each.step != 1; }) ||
      with_extent(piece.whole.shape(), piece.axis, shape[piece.axis]) != shape)
    return {};
  return slices[piece.axis].first;
}

// The same elements in an input of the op that made them.
std::optional<Piece> earlier(const Piece& piece) {
  const Node maker = piece.whole.producer();
  if (!maker || !std::ranges::all_of(maker.inputs(), [](Var input) {
        return !input.exists() || is_concrete(input.shape());
      }))
    return {};
  if (maker.is(op::reshape) || maker.is(op::unsqueeze) || maker.is(op::squeeze))
    return before_view(piece, maker);
  if (maker.is(op::concat) && maker.axis() == piece.axis) return before_concat(piece, maker);
  const std::optional<Dim> start = cut_start(piece, maker);
  if (!start || !start->is_constant()) return {};
  return Piece{maker.input(), piece.axis, piece.start + start->value(), piece.length};
}

}  // namespace

Results reassemble_pieces(const Rewrite& op) {
  const std::int64_t axis = op.axis();
  std::optional<Piece> joined;
  for (const Var part : op.inputs()) {
    if (!is_concrete(part.shape()) || element_count(part.shape()) == 0) return {};
    Piece piece{part, axis, 0, part.dim(axis).value()};
    while (const std::optional<Piece> source = earlier(piece)) piece = *source;
    if (!joined) joined = Piece{piece.whole, piece.axis, 0, 0};
    if (piece.whole != joined->whole || piece.axis != joined->axis || piece.start != joined->length)
      return {};
    joined->length += piece.length;
  }
  if (!joined || joined->whole.dim(joined->axis) != joined->length) return {};
  return {reshape(joined->whole, op.output().shape())};
}

}  // namespace pullback::ops
