#include "runtime/shared_arena.hpp"

#include "core/memory.hpp"
#include "runtime/arena_guard.hpp"

namespace pullback {
namespace {

std::shared_ptr<std::byte> guarded_block(std::size_t bytes) {
  std::shared_ptr<std::byte> block = allocate_aligned(bytes);
  forbid({block.get(), bytes});
  return block;
}

}  // namespace

void SharedArena::reserve(std::size_t bytes) {
  if (is_leased_ || (block_ && bytes <= size_)) return;
  block_.reset();  // The two need not fit the memory limit together.
  block_ = guarded_block(bytes);
  size_ = bytes;
}

SharedArena::Claim::Claim(std::shared_ptr<SharedArena> arena, std::size_t bytes)
    : arena_(std::move(arena)) {
  arena_->reserve(bytes);
  entry_ = arena_->claims_.insert(bytes);
}

SharedArena::Claim::~Claim() {
  std::multiset<std::size_t>& claims = arena_->claims_;
  claims.erase(entry_);
  if (!arena_->is_leased_ && (claims.empty() || *claims.rbegin() < arena_->size_ / 2))
    arena_->block_.reset();
}

SharedArena::Lease::Lease(const Claim& claim) : arena_(*claim.arena_) {
  if (arena_.is_leased_) own_ = guarded_block(claim.bytes());
  arena_.reserve(claim.bytes());
  arena_.is_leased_ = true;
}

SharedArena::Lease::~Lease() {
  if (!own_) arena_.is_leased_ = false;
}

}  // namespace pullback
