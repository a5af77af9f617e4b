// How ops are told their axes. One axis or a list follows the operands, as in `sum(x, 0)`,
// `sum(x, {0, 1})` and `softmax(x, 1)`. With other options it goes by name, as in
// `sum(x, {.axes = 0, .keepdims = true})`. Negative axes count from the end.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>

#include "pullback/dim.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// The C++ types that can name an axis or a position: integers, but no flag.
template <class T>
concept Integral = std::integral<T> && !std::same_as<T, bool>;

/// One axis. Unlike a plain integer, it does not take `{}`, `true` or a fraction for one.
struct Axis {
  constexpr Axis(Integral auto axis) : index(static_cast<std::int64_t>(axis)) {}
  std::int64_t index;
};

/// One axis, a list of them, or as `{}` the op's default, which for most is all. `Ints{}` is none.
struct Axes {
  Axes() = default;
  Axes(Integral auto axis) : Axes({Axis(axis)}) {}
  Axes(std::initializer_list<Axis> axes) : list(Ints()) {
    for (const Axis axis : axes) list->push_back(axis.index);
  }
  Axes(Ints axes) : list(std::move(axes)) {}
  std::optional<Ints> list;
};

/// A bool that no number converts to, lest `{0, 1}` mean axis 0 and an option that is on.
class StrictBool {
 public:
  constexpr StrictBool(std::same_as<bool> auto value) : value_(value) {}
  constexpr operator bool() const { return value_; }

 private:
  bool value_;
};

}  // namespace pullback
#pragma GCC visibility pop
