// Numbers that are equal where types, constants or operations are.
#pragma once

#include <unordered_map>

#include "graph/data.hpp"

namespace pullback {

/// For the variables and nodes of one graph. No two kinds share a number.
class Likeness {
 public:
  /// With its contents.
  std::size_t of_type(Var variable);
  std::size_t of_constant(Var constant);
  /// The op and its attributes.
  std::size_t of_operation(const Node& node);

 private:
  template <class T>
  using Known = std::unordered_multimap<std::size_t, std::pair<T, std::size_t>>;
  template <class T, class Equal>
  std::size_t number(Known<T>& known, std::size_t hash, const T& item, const Equal& equal);

  Known<Var> types_, constants_;
  Known<Node> operations_;
  std::size_t count_ = 0;
};

}  // namespace pullback
