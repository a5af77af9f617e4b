// The two containers that keep a large graph from spending its time in the allocator.
#pragma once

#include <array>
#include <vector>

namespace pullback::detail {

/// A vector whose items never move. Unlike a deque's, its size and its indexing cost next to
/// nothing.
template <class T>
class StableVector {
 public:
  std::size_t size() const { return size_; }
  T& operator[](std::size_t i) { return chunks_[i / chunk_size][i % chunk_size]; }
  const T& operator[](std::size_t i) const { return chunks_[i / chunk_size][i % chunk_size]; }
  T& back() { return (*this)[size_ - 1]; }

  T& push_back(T&& item) {
    if (size_ == chunks_.size() * chunk_size) chunks_.emplace_back();
    std::vector<T>& chunk = chunks_[size_ / chunk_size];
    chunk.reserve(chunk_size);
    ++size_;
    return chunk.emplace_back(std::move(item));
  }
  void pop_back() { chunks_[--size_ / chunk_size].pop_back(); }

 private:
  static constexpr std::size_t chunk_size = 16;
  std::vector<std::vector<T>> chunks_;
  std::size_t size_ = 0;
};

/// A vector that holds up to N items in itself.
template <class T, std::size_t N>
class SmallVector {
 public:
  std::size_t size() const { return many_.empty() ? count_ : many_.size(); }
  bool empty() const { return count_ == 0; }
  T* begin() { return many_.empty() ? few_.data() : many_.data(); }
  const T* begin() const { return many_.empty() ? few_.data() : many_.data(); }
  T* end() { return begin() + size(); }
  const T* end() const { return begin() + size(); }
  const T& operator[](std::size_t i) const { return begin()[i]; }

  void push_back(const T& item) {
    if (count_ < N) {
      few_[count_++] = item;
      return;
    }
    if (many_.empty()) many_.assign(few_.begin(), few_.end());
    many_.push_back(item);
  }

 private:
  std::array<T, N> few_ = {};
  std::size_t count_ = 0;
  std::vector<T> many_;
};

}  // namespace pullback::detail
