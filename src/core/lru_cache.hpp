// A few entries, of which the least recently used goes first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>

namespace pullback {

template <class Entry>
class LruCache {
 public:
  /// It keeps at least the latest entry.
  explicit LruCache(std::size_t capacity) : capacity_(std::max<std::size_t>(capacity, 1)) {}

  /// The entry that `matches`, or else the one that `make` gives. Finding one allocates nothing.
  template <class Matches, class Make>
  Entry& get(const Matches& matches, const Make& make) {
    if (const auto known = std::ranges::find_if(entries_, matches); known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
    } else {
      entries_.push_front(make());
      if (entries_.size() > capacity_) entries_.pop_back();
    }
    return entries_.front();
  }

  /// The most recently used first.
  const std::list<Entry>& entries() const { return entries_; }
  void clear() { entries_.clear(); }

 private:
  std::size_t capacity_;
  std::list<Entry> entries_;
};

}  // namespace pullback
