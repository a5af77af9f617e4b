// The memory for intermediate values of segments that never run at the same time.
#pragma once

#include <cstddef>
#include <memory>
#include <set>

namespace pullback {

/// One block, as large as the largest claim on it. No value in it outlives a segment's run.
class SharedArena {
 public:
  /// Lets runs of that size start without allocating. The block moves when it has to grow, and goes
  /// when the claims that are left need less than half of it.
  class Claim {
   public:
    Claim(std::shared_ptr<SharedArena> arena, std::size_t bytes);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

    std::size_t bytes() const { return *entry_; }

   private:
    friend SharedArena;
    std::shared_ptr<SharedArena> arena_;
    std::multiset<std::size_t>::iterator entry_;
  };

  /// The block for one run. A run inside it, from an observer, gets a block of its own.
  class Lease {
   public:
    explicit Lease(const Claim& claim);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    std::byte* data() const { return (own_ ? own_ : arena_.block_).get(); }

   private:
    SharedArena& arena_;
    std::shared_ptr<std::byte> own_;
  };

  /// The bytes that a larger block would take the place of.
  std::size_t size() const { return block_ && !is_leased_ ? size_ : 0; }

 private:
  void reserve(std::size_t bytes);

  std::multiset<std::size_t> claims_;
  std::shared_ptr<std::byte> block_;
  std::size_t size_ = 0;
  bool is_leased_ = false;
};

}  // namespace pullback
