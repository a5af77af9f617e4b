#include "autodiff/batching/mapped.hpp"

#include <algorithm>

#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"

namespace pullback::batching {
namespace {

// The permutation that takes the examples from the other end to this one.
Ints rotation_to(Place place, std::int64_t rank) {
  Ints perm = all_axes(rank);
  std::ranges::rotate(perm, place == Place::last ? perm.begin() + 1 : perm.end() - 1);
  return perm;
}

}  // namespace

Shape Mapped::example_shape() const {
  Shape shape = value.shape();
  if (is_mapped()) shape.erase(shape.begin() + axis());
  return shape;
}

Shape with_examples(Shape shape, Place place, const Dim& count) {
  if (place != Place::none)
    shape.insert(place == Place::first ? shape.begin() : shape.end(), count);
  return shape;
}

Var placed(const Mapped& mapped, Place place, const Dim& count) {
  const Var x = mapped.value;
  if (!x.exists() || mapped.place == place) return x;
  if (!mapped.is_mapped()) {
    return broadcast_to(place == Place::last && x.rank() > 0 ? unsqueeze(x, -1) : x,
                        with_examples(x.shape(), place, count));
  }
  if (x.rank() == 1) return x;
  if (ops::permutation_of(x) == rotation_to(mapped.place, x.rank())) return x.producer().input();
  return permute(x, rotation_to(place, x.rank()));
}

Vars placed(std::span<const Mapped> values, std::span<const Place> places, const Dim& count) {
  Vars variables;
  for (std::size_t i = 0; i < values.size(); ++i)
    variables.push_back(placed(values[i], places[i], count));
  return variables;
}

Vars stacked(std::span<const Mapped> values, const Dim& count) {
  return placed(values, std::vector(values.size(), Place::first), count);
}

Values at_places(std::span<const Var> variables, std::span<const Place> places) {
  Values values;
  for (std::size_t i = 0; i < variables.size(); ++i) values.push_back({variables[i], places[i]});
  return values;
}

Values from_stacks(std::span<const Var> variables) {
  Values values;
  for (const Var x : variables) {
    const bool was_last =
        x.rank() > 1 && ops::permutation_of(x) == rotation_to(Place::first, x.rank());
    values.push_back(was_last ? Mapped{x.producer().input(), Place::last}
                              : Mapped{x, Place::first});
  }
  return values;
}

// Stacks of small images have short rows too, but go to kernels that take the examples first.
Place best_place(const Shape& shape, const Dim& count) {
  constexpr std::int64_t long_row = 16, small_example = 256;
  const auto row =
      std::find_if(shape.rbegin(), shape.rend(), [](const Dim& dim) { return dim != 1; });
  const Dim length = row == shape.rend() ? 1 : *row;
  const bool is_short = is_less(length, long_row) == Truth::yes;
  const bool is_small =
      shape.size() <= 2 || is_less(element_count(shape), small_example + 1) == Truth::yes;
  const bool are_many = !count.is_constant() || count.value() >= long_row;
  return is_short && is_small && are_many ? Place::last : Place::first;
}

}  // namespace pullback::batching
