#include "sparse/index_sets.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace pullback::sparse {

IndexSets::IndexSets(std::int64_t columns) : entries_(2) {
  for (std::int64_t column = 0; column < columns; ++column) {
    items_.push_back(static_cast<Set>(column));
    add(items_.size() - 1, true);
  }
}

std::span<const Set> IndexSets::items(Set set) const {
  return std::span(items_).subspan(entries_[set].begin, entries_[set].count);
}

Set IndexSets::add(std::size_t begin, bool is_listed) {
  if (entries_.size() == std::numeric_limits<Set>::max()) fail("the pattern is too large to find.");
  if (entries_.size() == entries_.capacity())
    check_memory(2 * (entries_.size() * sizeof(Entry) + items_.size() * sizeof(Set)));
  entries_.push_back({begin, static_cast<std::uint32_t>(items_.size() - begin), 0, is_listed});
  return static_cast<Set>(entries_.size() - 1);
}

Set IndexSets::join(Set a, Set b) {
  if (a == b || std::min(a, b) <= nonzero) return std::max(a, b);
  constexpr std::size_t most_merged = 48;
  const std::size_t begin = items_.size();
  const std::span<const Set> left = items(a), right = items(b);
  if (!entries_[a].is_listed || !entries_[b].is_listed ||
      left.size() + right.size() > most_merged) {
    items_.insert(items_.end(), {a, b});
    return add(begin, false);
  }
  std::array<Set, most_merged> all{};
  const std::span both(all.begin(), std::ranges::set_union(left, right, all.begin()).out);
  if (both.size() == left.size()) return a;
  if (both.size() == right.size()) return b;
  items_.insert(items_.end(), both.begin(), both.end());
  return add(begin, true);
}

Set IndexSets::join(std::span<const Set> parts) {
  constexpr std::size_t few = 8;
  Set all = zero;
  if (parts.size() <= few) {
    for (const Set part : parts) all = join(all, part);
    return all;
  }
  const std::size_t begin = items_.size();
  for (const Set part : parts) {
    if (part > nonzero && (items_.size() == begin || items_.back() != part)) items_.push_back(part);
    all = std::max(all, part);
  }
  if (items_.size() > begin + 1) return add(begin, false);
  items_.resize(begin);
  return all;
}

// The sets at which the ways down from a union end.
std::vector<Set> IndexSets::walk(Set from, bool stops_at_visited) {
  ++walks_;
  std::vector<Set> ends;
  for (std::vector<Set> pending = {from}; !pending.empty();) {
    const std::span<const Set> parts = items(pending.back());
    pending.pop_back();
    for (const Set part : parts) {
      Entry& entry = entries_[part];
      if (entry.visit == walks_) continue;
      (entry.is_listed || (stops_at_visited && entry.visit != 0) ? ends : pending).push_back(part);
      entry.visit = walks_;
    }
  }
  std::ranges::sort(ends);
  return ends;
}

void IndexSets::list(Set set, const std::vector<Set>& parts) {
  ++walks_;
  std::vector<Set> columns;
  for (const Set part : parts) {
    for (const Set column : items(part)) {
      if (std::exchange(entries_[column_set(column)].visit, walks_) != walks_)
        columns.push_back(column);
    }
  }
  std::ranges::sort(columns);
  if (items_.size() + columns.size() > items_.capacity())
    check_memory(2 * (items_.size() + columns.size()) * sizeof(Set));
  entries_[set] = {items_.size(), static_cast<std::uint32_t>(columns.size())};
  items_.insert(items_.end(), columns.begin(), columns.end());
}

// A union that a second walk reaches is listed too, so that many rows do not each walk one long
// history.
std::span<const Set> IndexSets::members(Set set) {
  if (!entries_[set].is_listed) {
    const std::vector<Set> parts = walk(set, true);
    for (const Set part : parts) {
      if (!entries_[part].is_listed) list(part, walk(part, false));
    }
    list(set, parts);
  }
  return items(set);
}

}  // namespace pullback::sparse
