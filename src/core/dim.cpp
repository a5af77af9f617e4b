#include "pullback/dim.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "core/checked.hpp"
#include "core/format.hpp"
#include "core/polynomial.hpp"

namespace pullback {
namespace {

using detail::Atom;
using detail::Polynomial;
using detail::Term;

// No tensor has a longer axis, so min(n, INT64_MAX) is n.
constexpr double largest_symbol = 0x1p48;
// Repeated squaring or nesting would otherwise grow an expression exponentially.
constexpr std::size_t most_terms = 1024;
constexpr std::size_t longest_atom = 8192;

const std::string& atom_text(const std::shared_ptr<const Atom>& atom) { return atom->text; }

// Graded lexicographic order, which multiplication preserves; exact division relies on that.
bool precedes(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, {}, atom_text, atom_text);
}

bool same_factors(const Term& a, const Term& b) {
  return std::ranges::equal(a.factors, b.factors, {}, atom_text, atom_text);
}

struct Interval {
  double low, high;
};

Interval bounds(const Dim& dim) {
  Interval total{0, 0};
  for (const Term& term : Polynomial::of(dim)) {
    double low = static_cast<double>(term.coefficient);
    double high = low;
    for (const auto& atom : term.factors) {
      std::tie(low, high) =
          std::minmax({low * atom->low, low * atom->high, high * atom->low, high * atom->high});
    }
    total = {total.low + low, total.high + high};
  }
  return total;
}

Dim make_atom(Atom atom) {
  if (atom.text.size() > longest_atom) fail("a symbolic extent has grown too complex.");
  return Polynomial::sum({{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

const Atom* sole_atom(const Dim& dim) {
  const std::vector<Term> terms = Polynomial::of(dim);
  const bool sole = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return sole ? terms[0].factors[0].get() : nullptr;
}

Dim multiply(const Dim& a, const Dim& b) {
  std::vector<Term> terms;
  const std::vector<Term> right = Polynomial::of(b);
  for (const Term& x : Polynomial::of(a)) {
    for (const Term& y : right) {
      Term& term = terms.emplace_back(Term{checked_mul(x.coefficient, y.coefficient), {}});
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), {}, atom_text,
                         atom_text);
    }
  }
  return Polynomial::sum(std::move(terms));
}

// Long division, if it leaves no remainder.
std::optional<Dim> divide_exactly(Dim dividend, const Dim& divisor) {
  const Term lead = Polynomial::of(divisor).front();
  Dim quotient;
  while (dividend != 0) {
    const Term top = Polynomial::of(dividend).front();
    Term step{checked_floor_div(top.coefficient, lead.coefficient), {}};
    std::ranges::set_difference(top.factors, lead.factors, std::back_inserter(step.factors), {},
                                atom_text, atom_text);
    if (checked_mul(step.coefficient, lead.coefficient) != top.coefficient ||
        step.factors.size() + lead.factors.size() != top.factors.size()) {
      return std::nullopt;
    }
    const Dim part = Polynomial::sum({step});
    quotient = quotient + part;
    dividend = dividend - part * divisor;
  }
  return quotient;
}

Dim quotient_atom(const Dim& a, const Dim& b) {
  const auto operand = [](const Dim& dim) {
    const bool bare = dim.is_symbol() || (dim.is_constant() && dim.value() >= 0);
    return bare ? to_string(dim) : fmt::format("({})", dim);
  };
  const Interval top = bounds(a);
  Interval range{std::min(top.low, -top.high), std::max(-top.low, top.high)};
  if (b.is_constant()) {
    const auto divisor = static_cast<double>(b.value());
    range = {std::floor(top.low / divisor), std::floor(top.high / divisor)};
  } else if (top.low >= 0 && bounds(b).low >= 0) {
    range.low = 0;
  }
  return make_atom({'/', operand(a) + "/" + operand(b), a, b, range.low, range.high});
}

// Moves whole multiples of the divisor out of the floor, so (h-1)/2+1 and (h+1)/2 are one form.
Dim divide_by_positive(const Dim& dividend, std::int64_t divisor) {
  std::vector<Term> whole = Polynomial::of(dividend);
  std::vector<Term> rest = whole;
  std::int64_t common = divisor;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    whole[i].coefficient = checked_floor_div(whole[i].coefficient, divisor);
    rest[i].coefficient %= divisor;
    if (rest[i].coefficient < 0) rest[i].coefficient += divisor;
    if (!rest[i].factors.empty()) common = std::gcd(common, rest[i].coefficient);
  }
  Dim outside = Polynomial::sum(std::move(whole));
  if (common == divisor) return outside;
  for (Term& term : rest) term.coefficient /= common;
  divisor /= common;
  const Dim inside = Polynomial::sum(rest);

  // (a/b + c) / d = (a + b*c) / (b*d)
  for (const Term& term : rest) {
    if (term.coefficient != 1 || term.factors.size() != 1) continue;
    const Atom& inner = *term.factors[0];
    if (inner.operation != '/' || !inner.right.is_constant()) continue;
    const Dim others = inside - Polynomial::sum({term});
    return outside + (inner.left + inner.right * others) / (inner.right * divisor);
  }
  return outside + quotient_atom(inside, divisor);
}

Dim divide(const Dim& a, const Dim& b) {
  if (!b.is_constant()) {
    const std::optional<Dim> exact = divide_exactly(a, b);
    return exact ? *exact : quotient_atom(a, b);
  }
  if (a.is_constant()) return checked_floor_div(a.value(), b.value());
  if (b == 0) fail("{} is divided by zero.", a);
  return b.value() > 0 ? divide_by_positive(a, b.value()) : -a / -b;
}

// Whether `whole` is `part`, or has it among the operands of nested `operation`s.
bool absorbs(char operation, const Dim& whole, const Dim& part) {
  if (whole == part) return true;
  const Atom* atom = sole_atom(whole);
  return atom != nullptr && atom->operation == operation &&
         (absorbs(operation, atom->left, part) || absorbs(operation, atom->right, part));
}

// min, max or broadcast: commutative and idempotent.
Dim lattice_atom(char operation, std::string_view name, Dim a, Dim b) {
  if (absorbs(operation, a, b)) return a;
  if (absorbs(operation, b, a)) return b;
  if (to_string(b) < to_string(a)) std::swap(a, b);
  const Interval x = bounds(a);
  const Interval y = bounds(b);
  const double low = operation == '>' ? std::max(x.low, y.low) : std::min(x.low, y.low);
  const double high = operation == '<' ? std::min(x.high, y.high) : std::max(x.high, y.high);
  return make_atom({operation, fmt::format("{}({},{})", name, a, b), a, b, low, high});
}

Dim extreme(char operation, const Dim& a, const Dim& b) {
  const bool smaller = operation == '<';
  if (is_less(b, a) == Truth::no) return smaller ? a : b;
  if (is_less(a, b) == Truth::no) return smaller ? b : a;
  return lattice_atom(operation, smaller ? "min" : "max", a, b);
}

// Whether `capped` is min(extent, c) with c > 0, as for the first rows of a table of positions. It
// is 1 wherever the extent is, so the two broadcast to the extent or not at all.
bool is_capped(const Dim& capped, const Dim& extent) {
  const Atom* atom = sole_atom(capped);
  if (atom == nullptr || atom->operation != '<') return false;
  return (atom->left == extent && is_less(0, atom->right) == Truth::yes) ||
         (atom->right == extent && is_less(0, atom->left) == Truth::yes);
}

Dim broadcast_extents(const Dim& a, const Dim& b) {
  if (a == b || b == 1 || is_capped(b, a)) return a;
  if (a == 1 || is_capped(a, b)) return b;
  const bool a_stays = is_equal(a, 1) == Truth::no;
  const bool b_stays = is_equal(b, 1) == Truth::no;
  if (a_stays && b_stays && is_equal(a, b) == Truth::no) {
    fail("extents {} and {} do not broadcast.", a, b);
  }
  if (b.is_constant()) return b;
  if (a_stays) return a;
  return b_stays ? b : lattice_atom('b', "broadcast", a, b);
}

void collect_symbols(const Dim& dim, std::set<std::string>& names) {
  for (const Term& term : Polynomial::of(dim)) {
    for (const auto& atom : term.factors) {
      if (atom->operation == 's') names.insert(atom->text);
      collect_symbols(atom->left, names);
      collect_symbols(atom->right, names);
    }
  }
}

}  // namespace

std::vector<Term> Polynomial::of(const Dim& dim) {
  std::vector<Term> terms;
  if (dim.terms_) terms = dim.terms_->terms;
  if (dim.constant_ != 0) terms.push_back({dim.constant_, {}});
  return terms;
}

Dim Polynomial::sum(std::vector<Term> terms) {
  std::ranges::sort(terms, precedes);
  Dim dim;
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      dim.constant_ = checked_add(dim.constant_, term.coefficient);
    } else if (!merged.empty() && same_factors(merged.back(), term)) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (merged.empty()) return dim;
  if (std::max(merged.size(), merged[0].factors.size()) > most_terms) {
    fail("a symbolic extent has grown too complex.");
  }
  dim.terms_ = std::make_shared<const Polynomial>(Polynomial{std::move(merged)});
  return dim;
}

Dim Polynomial::symbol(std::string name) {
  return make_atom({'s', std::move(name), {}, {}, 0, largest_symbol});
}

Dim Dim::combine(char operation, const Dim& a, const Dim& b) {
  const bool constants = a.is_constant() && b.is_constant();
  switch (operation) {
    case '+': {
      if (constants) return checked_add(a.constant_, b.constant_);
      std::vector<Term> terms = Polynomial::of(a);
      std::ranges::move(Polynomial::of(b), std::back_inserter(terms));
      return Polynomial::sum(std::move(terms));
    }
    case '-': return a + b * -1;
    case '*': return constants ? checked_mul(a.constant_, b.constant_) : multiply(a, b);
    case '/': return divide(a, b);
    case 'b': return broadcast_extents(a, b);
    default: return extreme(operation, a, b);
  }
}

bool Dim::is_symbol() const {
  const Atom* atom = is_constant() ? nullptr : sole_atom(*this);
  return atom != nullptr && atom->operation == 's';
}

std::int64_t Dim::value() const {
  if (!is_constant()) fail("the extent {} is symbolic, but a number is needed here.", *this);
  return constant_;
}

std::vector<std::string> Dim::symbols() const {
  if (is_constant()) return {};
  std::set<std::string> names;
  collect_symbols(*this, names);
  return {names.begin(), names.end()};
}

Dim Dim::substitute(const Bindings& bindings) const {
  if (is_constant() || bindings.empty()) return *this;
  Dim total = constant_;
  for (const Term& term : terms_->terms) {
    Dim product = term.coefficient;
    for (const auto& atom : term.factors) {
      if (atom->operation != 's') {
        product = product * combine(atom->operation, atom->left.substitute(bindings),
                                    atom->right.substitute(bindings));
      } else {
        const auto bound = bindings.find(atom->text);
        product =
            product * (bound != bindings.end() ? bound->second : Polynomial::sum({{1, {atom}}}));
      }
    }
    total = total + product;
  }
  return total;
}

bool Dim::operator==(const Dim& other) const {
  if (constant_ != other.constant_) return false;
  if (terms_ == other.terms_) return true;
  return terms_ && other.terms_ &&
         std::ranges::equal(terms_->terms, other.terms_->terms, [](const Term& a, const Term& b) {
           return a.coefficient == b.coefficient && same_factors(a, b);
         });
}

Truth is_less(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return a.value() < b.value() ? Truth::yes : Truth::no;
  // Separate bounds come first, since the difference from a huge constant may overflow.
  const Interval x = bounds(a);
  const Interval y = bounds(b);
  if (x.high < y.low) return Truth::yes;
  if (x.low > y.high) return Truth::no;
  const Interval difference = bounds(a - b);
  return difference.high < 0 ? Truth::yes : difference.low >= 0 ? Truth::no : Truth::unknown;
}

Truth is_equal(const Dim& a, const Dim& b) {
  if (a == b) return Truth::yes;
  return is_less(a, b) == Truth::yes || is_less(b, a) == Truth::yes ? Truth::no : Truth::unknown;
}

Shape to_shape(const Ints& extents) { return {extents.begin(), extents.end()}; }

bool is_concrete(const Shape& shape) { return std::ranges::all_of(shape, &Dim::is_constant); }

Ints to_ints(const Shape& shape) {
  Ints extents(shape.size());
  std::ranges::transform(shape, extents.begin(), &Dim::value);
  return extents;
}

Dim element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Dim(1), std::multiplies<>());
}

}  // namespace pullback
