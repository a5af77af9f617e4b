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
  /// A new one pushes out others until the `share` that each has of the cache adds up to at most 1.
  template <class Matches, class Make, class Share>
  Entry& get(const Matches& matches, const Make& make, const Share& share) {
    if (const auto known = std::ranges::find_if(entries_, matches); known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
      return entries_.front();
    }
    entries_.push_front(make());
    if (entries_.size() > capacity_) entries_.pop_back();
    double total = share(entries_.front());
    const auto overflows = [&](const Entry& each) { return (total += share(each)) > 1; };
    entries_.erase(std::find_if(std::next(entries_.begin()), entries_.end(), overflows),
                   entries_.end());
    return entries_.front();
  }

  /// The most recently used first.
  const std::list<Entry>& entries() const { return entries_; }

 private:
  std::size_t capacity_;
  std::list<Entry> entries_;
};

}  // namespace pullback
