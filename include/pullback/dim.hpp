// Symbolic extents and shapes.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace pullback {

namespace detail {
struct [[gnu::visibility("hidden")]] Polynomial;
}

class Dim;

/// Values for symbols, by name.
using Bindings = std::map<std::string, Dim, std::less<>>;

/// The answer to a question about symbols that are not bound yet.
enum class Truth : std::uint8_t { no, yes, unknown };

/// An integer, or an expression over symbols such as `batch` or `(h-1)/2+1`. Symbols stand for
/// extents, so they are never negative. Expressions are kept in a canonical form, division rounds
/// down, and arithmetic that overflows 64 bits throws.
class Dim {
 public:
  /// 0, or any integer.
  Dim() = default;
  template <std::integral Integer>
  Dim(Integer value) : constant_(static_cast<std::int64_t>(value)) {}
  Dim(char) = delete;
  /// Parses integers, symbols, + - * / %, parentheses, min(a,b), max(a,b) and broadcast(a,b).
  Dim(const char* expression);
  Dim(const std::string& expression);

  /// Whether it is an integer, without symbols.
  bool is_constant() const { return terms_ == nullptr; }
  /// Whether this is one bare symbol. Its name is then `to_string(dim)`.
  bool is_symbol() const;
  /// The integer. Throws if there are symbols.
  std::int64_t value() const;
  /// The names of its symbols, sorted.
  std::vector<std::string> symbols() const;
  /// The expression with the bound symbols replaced.
  Dim substitute(const Bindings& bindings) const;

  /// Whether the two are the same expression. `is_equal` tells what their values may be.
  bool operator==(const Dim& other) const;

  /// Arithmetic, with the result in canonical form.
  friend Dim operator+(const Dim& a, const Dim& b) { return combine('+', a, b); }
  friend Dim operator-(const Dim& a, const Dim& b) { return combine('-', a, b); }
  friend Dim operator*(const Dim& a, const Dim& b) { return combine('*', a, b); }
  friend Dim operator/(const Dim& a, const Dim& b) { return combine('/', a, b); }
  friend Dim operator%(const Dim& a, const Dim& b) { return a - a / b * b; }
  friend Dim operator-(const Dim& a) { return 0 - a; }
  friend Dim min(const Dim& a, const Dim& b) { return combine('<', a, b); }
  friend Dim max(const Dim& a, const Dim& b) { return combine('>', a, b); }
  /// The extent to which two extents broadcast. Throws if they certainly do not.
  friend Dim broadcast(const Dim& a, const Dim& b) { return combine('b', a, b); }

 private:
  friend struct detail::Polynomial;
  static Dim combine(char operation, const Dim& a, const Dim& b);

  std::int64_t constant_ = 0;
  std::shared_ptr<const detail::Polynomial> terms_;
};

/// Whether a = b, or a < b, for all values of their symbols, for none, or neither is known.
Truth is_equal(const Dim& a, const Dim& b);
Truth is_less(const Dim& a, const Dim& b);

/// The shape of a variable.
using Shape = std::vector<Dim>;

/// The shape of a tensor; also any list of axes or sizes.
using Ints = std::vector<std::int64_t>;

/// The same extents as Dims.
Shape to_shape(const Ints& extents);
/// Whether every extent is a number.
bool is_concrete(const Shape& shape);
/// The integers of a shape. Throws if there are symbols.
Ints to_ints(const Shape& shape);
/// The product of the extents.
Dim element_count(const Shape& shape);

/// Text that parses back to the same Dim.
std::string to_string(const Dim& dim);
/// "[batch, 3]".
std::string to_string(const Shape& shape);

}  // namespace pullback
#pragma GCC visibility pop
