// Sets of columns, by number. A large union is only noted, and listed when it is asked for, so a
// running sum over n columns costs n steps and not n squared.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pullback::sparse {

/// What is known of one element: which columns it depends on, or else whether it is zero.
using Set = std::uint32_t;
inline constexpr Set zero = 0;
inline constexpr Set nonzero = 1;

/// The set of one column.
inline Set column_set(std::int64_t column) { return static_cast<Set>(column + 2); }

class IndexSets {
 public:
  explicit IndexSets(std::int64_t columns);

  /// What is known of a sum, and of a product.
  Set join(Set a, Set b);
  Set join(std::span<const Set> parts);
  Set product(Set a, Set b) { return a == zero || b == zero ? zero : join(a, b); }

  /// The columns in ascending order, until the next call of any kind.
  std::span<const Set> members(Set set);

 private:
  /// Its items are columns if it is listed, and else the sets that it unites.
  struct Entry {
    std::size_t begin = 0;
    std::uint32_t count = 0;
    /// The latest walk that came by.
    std::uint32_t visit = 0;
    bool is_listed = true;
  };

  std::span<const Set> items(Set set) const;
  /// Makes a set of the items from `begin` on.
  Set add(std::size_t begin, bool is_listed);
  std::vector<Set> walk(Set from, bool stops_at_visited);
  void list(Set set, const std::vector<Set>& parts);

  std::vector<Entry> entries_;
  std::vector<Set> items_;
  std::uint32_t walks_ = 0;
};

}  // namespace pullback::sparse
