// Dims as text, both ways.
#include <charconv>

#include "core/fail.hpp"
#include "core/format.hpp"
#include "core/polynomial.hpp"

namespace pullback {
namespace {

class DimParser {
 public:
  explicit DimParser(std::string_view text) : text_(text) {}

  Dim parse() {
    Dim dim = sum();
    if (peek() != '\0' || position_ < text_.size()) refuse("an operator");
    return dim;
  }

 private:
  static constexpr int deepest = 200;

  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail(
        "cannot read the extent \"{}\": expected {} at character {}. Write a number, a name such "
        "as batch, or an expression such as (h-1)/2+1.",
        text_, expected, position_ + 1);
  }

  char current() const { return position_ < text_.size() ? text_[position_] : '\0'; }

  char peek() {
    while (current() == ' ') ++position_;
    return current();
  }

  bool take(char c) {
    if (peek() != c) return false;
    ++position_;
    return true;
  }

  Dim sum_until(char end) {
    Dim dim = sum();
    if (!take(end)) refuse(fmt::format("'{}'", end));
    return dim;
  }

  Dim sum() {
    for (Dim dim = product();;) {
      if (take('+')) {
        dim = dim + product();
      } else if (take('-')) {
        dim = dim - product();
      } else {
        return dim;
      }
    }
  }

  Dim product() {
    for (Dim dim = factor();;) {
      if (take('*')) {
        dim = dim * factor();
      } else if (take('/')) {
        dim = dim / factor();
      } else if (take('%')) {
        dim = dim % factor();
      } else {
        return dim;
      }
    }
  }

  Dim factor() {
    if (++depth_ > deepest) refuse("less nesting");
    Dim dim = take('-')          ? -factor()
              : take('(')        ? sum_until(')')
              : is_digit(peek()) ? number()
                                 : name();
    --depth_;
    return dim;
  }

  Dim number() {
    std::int64_t value = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc()) refuse("a number that fits in 64 bits");
    position_ = static_cast<std::size_t>(end - text_.data());
    return value;
  }

  Dim name() {
    if (!is_letter(peek())) refuse("a number or a name");
    std::string word;
    for (; is_letter(current()) || is_digit(current()); ++position_) word += current();
    const char operation = word == "min"         ? '<'
                           : word == "max"       ? '>'
                           : word == "broadcast" ? 'b'
                                                 : 's';
    if (operation == 's' || !take('(')) return detail::Polynomial::symbol(word);
    const Dim left = sum_until(',');
    return detail::Polynomial::combine(operation, left, sum_until(')'));
  }

  std::string_view text_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace

Dim::Dim(const char* expression) : Dim(DimParser(expression).parse()) {}

Dim::Dim(const std::string& expression) : Dim(DimParser(expression).parse()) {}

std::string to_string(const Dim& dim) {
  if (dim.is_constant()) return std::to_string(dim.value());
  std::string text;
  for (const detail::Term& term : detail::Polynomial::of(dim)) {
    const bool unit = term.coefficient == 1 || term.coefficient == -1;
    // A quotient goes without parentheses only where nothing can bind to its dividend.
    const bool alone = unit && term.factors.size() == 1 && (term.coefficient > 0 || !text.empty());
    if (term.coefficient > 0 && !text.empty()) text += '+';
    if (!unit || term.factors.empty()) {
      text += fmt::format("{}{}", term.coefficient, term.factors.empty() ? "" : "*");
    } else if (term.coefficient < 0) {
      text += '-';
    }
    for (const auto& atom : term.factors) {
      if (&atom != term.factors.data()) text += '*';
      text += atom->operation == '/' && !alone ? "(" + atom->text + ")" : atom->text;
    }
  }
  return text;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const Dim& dim : shape) text.append(text.size() > 1 ? ", " : "").append(to_string(dim));
  text += ']';
  return text;
}

}  // namespace pullback
