#include "lowering/parts/likeness.hpp"

#include "graph/structural_hash.hpp"

namespace pullback {

template <class T, class Equal>
std::size_t Likeness::number(Known<T>& known, std::size_t hash, const T& item, const Equal& equal) {
  // Hashes skip symbols, and this keeps many that differ only in those from taking quadratic time.
  constexpr int most_tries = 32;
  auto [entry, end] = known.equal_range(hash);
  for (int tries = 0; entry != end && tries < most_tries; ++entry, ++tries) {
    if (equal(entry->second.first, item)) return entry->second.second;
  }
  return known.emplace(hash, std::pair(item, count_++))->second.second;
}

std::size_t Likeness::of_type(Var variable) {
  return number(types_, hash_of(variable.type()), variable, [](Var a, Var b) {
    return a.dtype() == b.dtype() && a.shape() == b.shape() &&
           a.type().contents == b.type().contents;
  });
}

std::size_t Likeness::of_constant(Var constant) {
  return number(constants_, hash_of(constant.value()), constant, [](Var a, Var b) {
    return a.value() == b.value() && Access::data(a).is_literal == Access::data(b).is_literal;
  });
}

std::size_t Likeness::of_operation(const Node& node) {
  return number(operations_, operation_hash(Access::data(node)), node,
                [](const Node& a, const Node& b) {
                  return same_operation(Access::data(a), Access::data(b));
                });
}

}  // namespace pullback
