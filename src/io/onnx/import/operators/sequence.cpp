// Sequences and optionals inside a model. Only their items reach the graph.
#include "core/limits.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::onnx {
namespace {

// A position from -count to `last`, counted from the front. None if it is not known at import.
std::optional<std::int64_t> known_position(const Sequence& sequence, Var given, std::int64_t last) {
  const std::int64_t count = std::ssize(sequence.items);
  const std::optional<Ints> known = given.exists() ? known_ints(as_scalar(given)) : Ints{last};
  if (!known || sequence.rows.exists()) return {};
  const std::int64_t position = known->front();
  if (position < -count || position > last)
    fail("the position is {}, but the sequence has {} items.", position, count);
  return position < 0 ? position + count : position;
}

// The same for any position among rows. One that is out of range fails the run.
Dim position_among(Var rows, Var given) {
  const Var position = cast(as_scalar(given), int64);
  return to_extent(where(position < 0, position + from_dim(rows.graph(), rows.dim(0)), position));
}

Var rows_from(Var rows, const Dim& first) { return narrow(rows, 0, first, rows.dim(0) - first); }

// The item as one more row, whose extents have the names of the others'.
Var as_row(Var item, Var rows) {
  Shape shape = rows.shape();
  const Var row = unsqueeze(item, 0);
  shape[0] = 1;
  if (row.shape() == shape) return row;
  Shape none = shape;
  none[0] = 0;
  return with_context(
      [] { return "the items of a sequence that grows must have one shape"; },
      [&] { return reshape(concat({full(rows.graph(), rows.dtype(), none, 0), row}), shape); });
}

Values convert_sequence_construct(Call& call) { return {Sequence{call.inputs()}}; }

Values convert_sequence_empty(Call& call) {
  call.ignore("dtype");
  return {Sequence()};
}

Values convert_sequence_insert(Call& call) {
  Sequence sequence = call.sequence();
  Results& items = sequence.items;
  const Var given = call.optional_input(2);
  if (const auto position = known_position(sequence, given, std::ssize(items))) {
    items.insert(items.begin() + *position, call.input(1));
    return {sequence};
  }
  const Var rows = sequence.stacked(), row = as_row(call.input(1), rows);
  if (!given.exists()) return {Sequence{.rows = concat({rows, row})}};
  const Dim position = position_among(rows, given);
  return {Sequence{.rows = concat({narrow(rows, 0, 0, position), row, rows_from(rows, position)})}};
}

Values convert_sequence_erase(Call& call) {
  Sequence sequence = call.sequence();
  Results& items = sequence.items;
  const Var given = call.optional_input(1);
  if (items.empty() && !sequence.rows.exists()) fail("the sequence is empty.");
  if (const auto position = known_position(sequence, given, std::ssize(items) - 1)) {
    items.erase(items.begin() + *position);
    return {sequence};
  }
  const Var rows = sequence.stacked();
  if (!given.exists()) return {Sequence{.rows = narrow(rows, 0, 0, rows.dim(0) - 1)}};
  const Dim position = position_among(rows, given);
  return {Sequence{.rows = concat({narrow(rows, 0, 0, position), rows_from(rows, position + 1)})}};
}

Results convert_sequence_at(Call& call) {
  const Sequence& sequence = call.sequence();
  const Var given = as_scalar(call.input(1));
  const auto position = known_position(sequence, given, std::ssize(sequence.items) - 1);
  return {position ? sequence.items[*position] : gather(sequence.stacked(), given)};
}

Values convert_split_to_sequence(Call& call) {
  const Var x = call.input();
  const std::int64_t axis = normalize_axis(call.integer("axis", 0), x);
  const bool keepdims = call.flag("keepdims", true);
  const Var sizes = call.optional_input(1);
  if (sizes.exists() && sizes.rank() == 1) return {Sequence{split(x, sizes, axis)}};
  const Dim size = sizes.exists() ? to_extent(sizes) : 1;
  const Dim count = (x.dim(axis) + size - 1) / size;
  // The standard ignores keepdims beside a size, but PyTorch writes `unbind` with a size of 1.
  const bool drops_axis = size == 1 && !keepdims;
  if (!count.is_constant()) {
    if (size != 1)
      fail("axis {} of {} has {} parts, and the last may be shorter. Give it a fixed size.", axis,
           x, count);
    const Var rows = move_axes(x, axis, 0);
    return {Sequence{.rows = drops_axis ? rows : unsqueeze(rows, axis + 1)}};
  }
  if (drops_axis) return {Sequence{unstack(x, axis)}};
  check_nodes(count.value());
  Results items;
  for (std::int64_t i = 0; i < count.value(); ++i)
    items.push_back(narrow(x, axis, i * size, min(size, x.dim(axis) - i * size)));
  return {Sequence{items}};
}

Results convert_concat_from_sequence(Call& call) {
  const auto& [items, rows] = call.sequence();
  const std::int64_t given = call.integer("axis");
  const bool is_new = call.flag("new_axis");
  if (!rows.exists()) return {is_new ? stack(items, given) : concat(items, given)};
  if (is_new) return {move_axes(rows, 0, given)};
  const std::int64_t rank = rows.rank() - 1, axis = given < 0 ? given + rank : given;
  if (axis < 0 || axis >= rank) fail("the axis is {}, but the items have {} axes.", given, rank);
  Shape shape(rows.shape().begin() + 1, rows.shape().end());
  shape[axis] = shape[axis] * rows.dim(0);
  return {reshape(move_axes(rows, 0, axis), shape)};
}

Results convert_sequence_length(Call& call) {
  const auto& [items, rows] = call.sequence();
  return {from_dim(call.graph(), rows.exists() ? rows.dim(0) : Dim(items.size()))};
}

// An optional that holds a tensor is that tensor.
Results convert_optional(Call& call) {
  call.ignore("type");
  return {call.input()};
}

Results convert_optional_has_element(Call& call) {
  return {call.graph().constant(Tensor::scalar(call.optional_input(0).exists()))};
}

Converter giving_sequence(std::string_view name, Values (*convert)(Call&)) {
  return {.name = name, .convert_values = convert};
}

}  // namespace

Converters sequence_converters() {
  return {
      {"ConcatFromSequence", convert_concat_from_sequence},
      {"Optional", convert_optional},
      {"OptionalGetElement", [](Call& call) { return Results{call.input()}; }},
      {"OptionalHasElement", convert_optional_has_element},
      {"SequenceAt", convert_sequence_at},
      giving_sequence("SequenceConstruct", convert_sequence_construct),
      giving_sequence("SequenceEmpty", convert_sequence_empty),
      giving_sequence("SequenceErase", convert_sequence_erase),
      giving_sequence("SequenceInsert", convert_sequence_insert),
      {"SequenceLength", convert_sequence_length},
      giving_sequence("SplitToSequence", convert_split_to_sequence),
  };
}

}  // namespace pullback::onnx
