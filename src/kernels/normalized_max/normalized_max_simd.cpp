// One vector of groups of one window at a time. The gradient finds the winners again, which is
// cheaper than reading them: it has to read x anyway.
#include <cstdint>

#include "kernels/normalized_max/loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalized_max/normalized_max_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/group_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

// Where a vector of columns of a window lies: in x, before a tap's offset, and in y. `upcoming` is
// its place in x in a window that is soon reached.
struct Place {
  std::int64_t column, image, pooled, upcoming;
};

// Walks through the windows of a batch.
class WindowCursor {
 public:
  WindowCursor(const NormalizedMaxOperands& in, std::int64_t window)
      : image_(window / in.origin_count * in.image_size), origin_(window % in.origin_count) {}

  // The position of the window in x; then it moves on.
  HWY_INLINE std::int64_t next(const NormalizedMaxOperands& in) {
    const std::int64_t position = image_ + in.origins[origin_];
    if (++origin_ == in.origin_count) {
      origin_ = 0;
      image_ += in.image_size;
    }
    return position;
  }

 private:
  std::int64_t image_, origin_;
};

// The tap of a window that holds the maximum.
template <class D, int size>
struct Winner {
  using V = hn::Vec<D>;

  HWY_INLINE Winner(const NormalizedMaxOperands& in, Place at) : tap(hn::Zero(D())) {
    value = read_tap(in, at, 0, centered);
    V index = tap;
    for (std::int64_t i = 1; i < in.tap_count; ++i) {
      V members[size];
      const V rival = read_tap(in, at, i, members);
      const auto stays = hn::Or(hn::Ge(value, rival), hn::IsNaN(value));
      index = index + hn::Set(D(), 1);
      value = hn::IfThenElse(stays, value, rival);
      tap = hn::IfThenElse(stays, tap, index);
      for_each_member<size>(
          [&](int m) HWY_ATTR { centered[m] = hn::IfThenElse(stays, centered[m], members[m]); });
    }
  }

  // The gradients of that tap's members, once normalised.
  HWY_INLINE void gradients(const NormalizedMaxOperands& in, Place at, V (&dz)[size]) const {
    prefetch_ahead(in.dy, at.pooled);
    normalize(in, at, centered, dz);
    deal_gradient(D(), rectified(in, hn::LoadU(D(), in.dy + at.pooled)), in.share_ties, dz);
  }

  // Relu commutes with the maxima, so only winners need it.
  HWY_INLINE V rectified(const NormalizedMaxOperands& in, V v) const {
    return in.relu ? hn::IfThenZeroElse(hn::Le(value, hn::Zero(D())), v) : v;
  }

  V value, tap;
  V centered[size];

 private:
  static constexpr std::int64_t line = cache_line / sizeof(float);

  static HWY_INLINE V coefficient(const NormalizedMaxOperands& in, Place at, int kind, int member) {
    return hn::LoadU(D(), in.affine + (kind * size + member) * in.columns + at.column);
  }

  static HWY_INLINE void normalize(const NormalizedMaxOperands& in, Place at, const V (&from)[size],
                                   V (&to)[size]) {
    for_each_member<size>([&](int m) HWY_ATTR {
      to[m] = hn::MulAdd(from[m], coefficient(in, at, 1, m), coefficient(in, at, 2, m));
    });
  }

  // Gives the centred members, and returns their maximum once normalised.
  static HWY_INLINE V read_tap(const NormalizedMaxOperands& in, Place at, std::int64_t index,
                               V (&members)[size]) {
    prefetch(in.x, at.upcoming + in.taps[index]);
    if constexpr (size * lanes_of<D> > line) prefetch(in.x, at.upcoming + in.taps[index] + line);
    load_members(D(), in.x + at.image + in.taps[index], members);
    for_each_member<size>([&](int m)
                              HWY_ATTR { members[m] = members[m] - coefficient(in, at, 0, m); });
    V normalized[size];
    normalize(in, at, members, normalized);
    return winner_of(normalized);
  }
};

// Calls `body(d, operands, place)` for each vector of each window.
template <int size, class Body>
HWY_INLINE void for_each_place(const NormalizedMaxOperands& shared, Range windows,
                               const Body& body) {
  // Vector stores may alias anything but this copy.
  const NormalizedMaxOperands in = shared;
  constexpr std::int64_t elements_ahead = 1024;
  WindowCursor current(in, windows.begin);
  WindowCursor ahead(in,
                     windows.begin + divide_up(elements_ahead, in.tap_count * in.columns * size));
  for (std::int64_t window = windows.begin; window < windows.begin + windows.size; ++window) {
    const std::int64_t start = current.next(in);
    const std::int64_t upcoming = ahead.next(in);
    for_each_vector<float>(in.columns, [&](auto d, std::int64_t column) HWY_ATTR {
      body(d, in,
           Place{column, start + column * size, window * in.columns + column,
                 upcoming + column * size});
    });
  }
}

template <int size>
HWY_FLATTEN void forward(const NormalizedMaxOperands& operands, Range windows) {
  for_each_place<size>(operands, windows, [](auto d, const auto& in, Place at) HWY_ATTR {
    const Winner<decltype(d), size> winner(in, at);
    hn::StoreU(winner.rectified(in, winner.value), d, in.output + at.pooled);
  });
}

template <int size>
HWY_FLATTEN void sum_gradients(const NormalizedMaxOperands& operands, Range windows, float* sums) {
  for_each_place<size>(operands, windows, [=](auto d, const auto& in, Place at) HWY_ATTR {
    const Winner<decltype(d), size> winner(in, at);
    hn::Vec<decltype(d)> dz[size];
    winner.gradients(in, at, dz);
    for_each_member<size>([&](int m) HWY_ATTR {
      float* const plain = sums + m * in.columns + at.column;
      float* const weighted = plain + size * in.columns;
      hn::StoreU(hn::LoadU(d, plain) + dz[m], d, plain);
      hn::StoreU(hn::MulAdd(dz[m], winner.centered[m], hn::LoadU(d, weighted)), d, weighted);
    });
  });
}

template <int size>
HWY_FLATTEN void backward(const NormalizedMaxOperands& operands, Range windows) {
  for_each_place<size>(operands, windows, [](auto d, const auto& in, Place at) HWY_ATTR {
    using D = decltype(d);
    const Winner<D, size> winner(in, at);
    hn::Vec<D> dz[size];
    hn::Vec<D> taps[size];
    winner.gradients(in, at, dz);
    for_each_member<size>([&](int m) HWY_ATTR { taps[m] = winner.tap; });
    interleave(d, dz);
    interleave(d, taps);
    for_each_member<size>([&](int part) HWY_ATTR {
      const std::int64_t channel = at.column * size + part * lanes_of<D>;
      const auto mean = hn::LoadU(d, in.mean + channel);
      const auto slope = hn::LoadU(d, in.slope + channel);
      const auto offset = hn::LoadU(d, in.offset + channel);
      const auto gain = hn::LoadU(d, in.gain + channel);
      auto index = hn::Zero(d);
      for (std::int64_t i = 0; i < in.tap_count; ++i, index = index + hn::Set(d, 1)) {
        const std::int64_t position = at.image + in.taps[i] + part * lanes_of<D>;
        const auto correction = hn::MulAdd(hn::LoadU(d, in.x + position) - mean, slope, offset);
        const auto own = hn::IfThenElseZero(hn::Eq(taps[part], index), dz[part]);
        hn::StoreU(gain * (own + correction), d, in.output + position);
      }
    });
  });
}

template <int size>
constexpr NormalizedMaxLoops loops{forward<size>, sum_gradients<size>, backward<size>};

constexpr NormalizedMaxLoops tables[] = {loops<1>, loops<2>, loops<3>, loops<4>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT(const NormalizedMaxLoops& normalized_max_loops(std::int64_t groups), tables,
                [groups - 1])
