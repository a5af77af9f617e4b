// Maxout's groups in SIMD registers, one vector for each member. Compiled once for each target.
#if defined(PULLBACK_GROUP_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef PULLBACK_GROUP_LANES
#undef PULLBACK_GROUP_LANES
#else
#define PULLBACK_GROUP_LANES
#endif

#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {

/// Calls `body(member)` for each member of a group, unrolled.
template <int size, class Body>
HWY_INLINE void for_each_member(const Body& body) {
#pragma GCC unroll 4
  for (int member = 0; member < size; ++member) body(member);
}

/// Reads a vector's worth of groups of adjacent elements.
template <class D, int size>
HWY_INLINE void load_members(D d, const hn::TFromD<D>* from, hn::Vec<D> (&v)[size]) {
  if constexpr (size == 1) v[0] = hn::LoadU(d, from);
  if constexpr (size == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
  if constexpr (size == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
  if constexpr (size == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
}

/// Puts the members back into the order of memory.
template <class D, int size>
HWY_INLINE void interleave(D d, hn::Vec<D> (&v)[size]) {
  if constexpr (size > 1) {
    hn::TFromD<D> groups[size * lanes_of<D>];
    if constexpr (size == 2) hn::StoreInterleaved2(v[0], v[1], d, groups);
    if constexpr (size == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, groups);
    if constexpr (size == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, groups);
    for_each_member<size>([&](int i) HWY_ATTR { v[i] = hn::LoadU(d, groups + i * lanes_of<D>); });
  }
}

template <class V, int size>
HWY_INLINE V winner_of(const V (&v)[size]) {
  V winner = v[0];
  for_each_member<size - 1>([&](int i) HWY_ATTR { winner = first_maximum(winner, v[i + 1]); });
  return winner;
}

/// Deals the gradient of groups out to their members: all to the first that ties with the winner,
/// or in equal shares. A group with a NaN has that as its winner, so only NaNs tie then.
template <class D>
class GradientDealer {
 public:
  using V = hn::Vec<D>;

  /// `member(i)` gives the values of member i.
  template <class Member>
  HWY_INLINE GradientDealer(V gradient, V winner, bool share, std::int64_t size,
                            const Member& member)
      : gradient_(gradient), winner_(winner), share_(share) {
    if (!share) return;
    V count = hn::Zero(D());
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < size; ++i) {
      count = count + hn::IfThenElseZero(ties(member(i)), hn::Set(D(), 1));
    }
    gradient_ = gradient / count;
  }

  /// The gradient of the next member, which has these values.
  HWY_INLINE V operator()(V member) {
    const V dealt = hn::IfThenElseZero(ties(member), gradient_);
    if (!share_) gradient_ = hn::IfThenZeroElse(ties(member), gradient_);
    return dealt;
  }

 private:
  HWY_INLINE hn::Mask<D> ties(V member) const {
    return hn::Or(hn::Eq(member, winner_), hn::IsNaN(member));
  }

  V gradient_, winner_;
  bool share_;
};

/// Replaces the members' values by their gradients.
template <class D, int size>
HWY_INLINE void deal_gradient(D /*d*/, hn::Vec<D> gradient, bool share, hn::Vec<D> (&v)[size]) {
  if constexpr (size == 1) {
    v[0] = gradient;
  } else {
    GradientDealer<D> deal(gradient, winner_of(v), share, size,
                           [&](std::int64_t i) HWY_ATTR { return v[i]; });
    for_each_member<size>([&](int i) HWY_ATTR { v[i] = deal(v[i]); });
  }
}

}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
