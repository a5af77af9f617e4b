// Sequences and optionals inside a model. Their lengths are known at import, so only their items
// reach the graph.
#include "core/limits.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx {
namespace {

// A position from -count to `last`, counted from the front.
std::int64_t sequence_position(Var given, std::int64_t count, std::int64_t last) {
  const std::optional<Ints> known = given.exists() ? known_ints(as_scalar(given)) : Ints{last};
  if (!known) fail("a position that is not known at import is not supported.");
  const std::int64_t position = known->front();
  if (position < -count || position > last)
    fail("the position is {}, but the sequence has {} items.", position, count);
  return position < 0 ? position + count : position;
}

Results convert_sequence_empty(Call& call) {
  call.ignore("dtype");
  return {};
}

Results convert_sequence_insert(Call& call) {
  Results items = call.sequence();
  const std::int64_t count = std::ssize(items);
  items.insert(items.begin() + sequence_position(call.optional_input(2), count, count),
               call.input(1));
  return items;
}

Results convert_sequence_erase(Call& call) {
  Results items = call.sequence();
  const std::int64_t count = std::ssize(items);
  items.erase(items.begin() + sequence_position(call.optional_input(1), count, count - 1));
  return items;
}

// A position that is computed needs items of one shape.
Results convert_sequence_at(Call& call) {
  const Results& items = call.sequence();
  const Var position = as_scalar(call.input(1));
  if (!known_ints(position)) return {gather(stack(items), position)};
  return {items[sequence_position(position, std::ssize(items), std::ssize(items) - 1)]};
}

Results convert_split_to_sequence(Call& call) {
  const Var x = call.input();
  const std::int64_t axis = normalize_axis(call.integer("axis", 0), x);
  const bool keepdims = call.flag("keepdims", true);
  const Var sizes = call.optional_input(1);
  if (sizes.exists() && sizes.rank() == 1) return split(x, sizes, axis);
  const Dim size = sizes.exists() ? to_extent(sizes) : 1;
  const Dim count = (x.dim(axis) + size - 1) / size;
  if (!count.is_constant())
    fail("axis {} of {} has {} parts, but a sequence needs a fixed length.", axis, x, count);
  if (!sizes.exists() && !keepdims) return unstack(x, axis);
  check_nodes(count.value());
  Results items;
  for (std::int64_t i = 0; i < count.value(); ++i)
    items.push_back(narrow(x, axis, i * size, min(size, x.dim(axis) - i * size)));
  return items;
}

Results convert_concat_from_sequence(Call& call) {
  const std::int64_t axis = call.integer("axis");
  return {call.flag("new_axis") ? stack(call.sequence(), axis) : concat(call.sequence(), axis)};
}

Results convert_sequence_length(Call& call) {
  return {from_dim(call.graph(), call.sequence().size())};
}

// An optional that holds a tensor is that tensor.
Results convert_optional(Call& call) {
  call.ignore("type");
  return {call.input()};
}

Results convert_optional_has_element(Call& call) {
  return {call.graph().constant(Tensor::scalar(call.optional_input(0).exists()))};
}

Converter giving_sequence(std::string_view name, Results (*convert)(Call&)) {
  return {.name = name, .convert = convert, .gives_sequence = true};
}

}  // namespace

Converters sequence_converters() {
  return {
      {"ConcatFromSequence", convert_concat_from_sequence},
      {"Optional", convert_optional},
      {"OptionalGetElement", [](Call& call) { return Results{call.input()}; }},
      {"OptionalHasElement", convert_optional_has_element},
      {"SequenceAt", convert_sequence_at},
      giving_sequence("SequenceConstruct", [](Call& call) { return call.inputs(); }),
      giving_sequence("SequenceEmpty", convert_sequence_empty),
      giving_sequence("SequenceErase", convert_sequence_erase),
      giving_sequence("SequenceInsert", convert_sequence_insert),
      {"SequenceLength", convert_sequence_length},
      giving_sequence("SplitToSequence", convert_split_to_sequence),
  };
}

}  // namespace pullback::onnx
