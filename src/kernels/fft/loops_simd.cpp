#include <algorithm>
#include <numbers>

#include "kernels/fft/loops.hpp"
#include "kernels/movement/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fft/loops_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

template <class T>
constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;

template <class V>
struct Complex {
  // GCC would compile an implicit constructor without the instructions of the target.
  HWY_INLINE Complex() {}
  HWY_INLINE Complex(V real, V imaginary) : re(real), im(imaginary) {}
  V re, im;
};

template <class V>
HWY_INLINE Complex<V> plus(Complex<V> a, Complex<V> b) {
  return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}

template <class V>
HWY_INLINE Complex<V> minus(Complex<V> a, Complex<V> b) {
  return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}

template <class V>
HWY_INLINE Complex<V> times(Complex<V> a, Complex<V> b) {
  return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
          hn::MulAdd(a.im, b.re, hn::Mul(a.re, b.im))};
}

template <class V>
HWY_INLINE Complex<V> scaled(Complex<V> a, V factor) {
  return {hn::Mul(a.re, factor), hn::Mul(a.im, factor)};
}

template <class V>
HWY_INLINE Complex<V> conjugate(Complex<V> a) {
  return {a.re, hn::Neg(a.im)};
}

// a - i b and a + i b.
template <class V>
HWY_INLINE void turn_both_ways(Complex<V> a, Complex<V> b, Complex<V>& behind, Complex<V>& ahead) {
  behind = {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
  ahead = {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
}

// A wide block, where a vector holds one point of several signals. Exchanging the two parts, on the
// way in and out, turns any transform into its inverse.
template <class T>
struct Wide {
  using Point = Complex<hn::Vec<AllLanes<T>>>;
  std::int64_t re = 0, im = lanes<T>;

  static HWY_INLINE Wide of(bool inverse) { return inverse ? Wide{lanes<T>, 0} : Wide(); }

  template <class Body>
  static HWY_INLINE void for_each(std::int64_t points, const Body& body) {
    for (std::int64_t k = 0; k < points; ++k) body(AllLanes<T>(), k);
  }
  HWY_INLINE Point get(AllLanes<T> d, const T* block, std::int64_t k) const {
    return {hn::LoadU(d, block + 2 * lanes<T> * k + re),
            hn::LoadU(d, block + 2 * lanes<T> * k + im)};
  }
  HWY_INLINE void put(Point z, AllLanes<T> d, T* block, std::int64_t k) const {
    hn::StoreU(z.re, d, block + 2 * lanes<T> * k + re);
    hn::StoreU(z.im, d, block + 2 * lanes<T> * k + im);
  }
  HWY_INLINE Point get_back(AllLanes<T> d, const T* block, std::int64_t k) const {
    return get(d, block, k);
  }
  HWY_INLINE void put_back(Point z, AllLanes<T> d, T* block, std::int64_t k) const {
    put(z, d, block, k);
  }
  static HWY_INLINE Point factor(AllLanes<T> d, const T* factors, std::int64_t k) {
    return {hn::Set(d, factors[2 * k]), hn::Set(d, factors[2 * k + 1])};
  }
};

// A block of one signal, where a vector holds the points from k on, or back from it.
template <class T>
struct Single {
  template <class Body>
  static HWY_INLINE void for_each(std::int64_t points, const Body& body) {
    for_each_vector<T>(points, body);
  }
  template <class D>
  static HWY_INLINE Complex<hn::Vec<D>> get(D d, const T* block, std::int64_t k) {
    Complex<hn::Vec<D>> z;
    hn::LoadInterleaved2(d, block + 2 * k, z.re, z.im);
    return z;
  }
  template <class D>
  static HWY_INLINE void put(Complex<hn::Vec<D>> z, D d, T* block, std::int64_t k) {
    hn::StoreInterleaved2(z.re, z.im, d, block + 2 * k);
  }
  template <class D>
  static HWY_INLINE Complex<hn::Vec<D>> reversed(D d, Complex<hn::Vec<D>> z) {
    if constexpr (lanes_of<D> > 1) z = {hn::Reverse(d, z.re), hn::Reverse(d, z.im)};
    return z;
  }
  template <class D>
  static HWY_INLINE Complex<hn::Vec<D>> get_back(D d, const T* block, std::int64_t k) {
    return reversed(d, get(d, block, k + 1 - lanes_of<D>));
  }
  template <class D>
  static HWY_INLINE void put_back(Complex<hn::Vec<D>> z, D d, T* block, std::int64_t k) {
    put(reversed(d, z), d, block, k + 1 - lanes_of<D>);
  }
  template <class D>
  static HWY_INLINE Complex<hn::Vec<D>> factor(D d, const T* factors, std::int64_t k) {
    return get(d, factors, k);
  }
};

template <class Block, class T>
void multiply(T* block, const T* factors, std::int64_t points) {
  const Block at;
  Block::for_each(points, [&](auto d, std::int64_t k) HWY_ATTR {
    at.put(times(at.get(d, block, k), Block::factor(d, factors, k)), d, block, k);
  });
}

template <class Block, class T>
void untangle(T* block, const T* roots, std::int64_t half, T scale) {
  const Block at;
  Block::for_each(half / 2 + 1, [&](auto d, std::int64_t k) HWY_ATTR {
    const auto a = scaled(at.get(d, block, k), hn::Set(d, scale));
    const auto b = scaled(conjugate(at.get_back(d, block, half - k)), hn::Set(d, scale));
    const auto even = plus(a, b);
    const auto odd = times(minus(a, b), Block::factor(d, roots, k));
    at.put_back(conjugate(minus(even, odd)), d, block, half - k);
    at.put(plus(even, odd), d, block, k);
  });
}

template <class T>
void scale(T* values, std::int64_t count, T factor) {
  for_each_vector<T>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(hn::Mul(hn::LoadU(d, values + i), hn::Set(d, factor)), d, values + i);
  });
}

template <class T>
void twist(T* block, const T* factors, std::int64_t points, bool inverse) {
  const AllLanes<T> d;
  const auto at = Wide<T>::of(inverse);
  for (std::int64_t k = 0; k < points; ++k)
    at.put(times(at.get(d, block, k), Wide<T>().get(d, factors, k)), d, block, k);
}

template <class Z>
HWY_INLINE void four_point(Z a, Z b, Z c, Z d, Z* y) {
  const Z even = plus(a, c), odd = plus(b, d);
  y[0] = plus(even, odd);
  y[2] = minus(even, odd);
  turn_both_ways(minus(a, c), minus(b, d), y[1], y[3]);
}

// The transform of `radix` points in place, of which those of an odd radix pair up by symmetry.
template <int most, class T, class Z>
HWY_INLINE void butterfly(Z* x, std::int64_t radix, const T* roots) {
  const AllLanes<T> d;
  if constexpr (most == 2) {
    const Z first = x[0];
    x[0] = plus(first, x[1]);
    x[1] = minus(first, x[1]);
  } else if constexpr (most == 4) {
    four_point(x[0], x[1], x[2], x[3], x);
  } else if constexpr (most == 8) {
    Z even[4], odd[4];
    four_point(x[0], x[2], x[4], x[6], even);
    four_point(x[1], x[3], x[5], x[7], odd);
    const auto eighth = [&](Z z) HWY_ATTR {
      return scaled(Z{hn::Add(z.re, z.im), hn::Sub(z.im, z.re)},
                    hn::Set(d, std::numbers::sqrt2_v<T> / 2));
    };
    x[0] = plus(even[0], odd[0]);
    x[4] = minus(even[0], odd[0]);
    x[1] = plus(even[1], eighth(odd[1]));
    x[5] = minus(even[1], eighth(odd[1]));
    turn_both_ways(even[2], odd[2], x[2], x[6]);
    turn_both_ways(even[3], eighth(odd[3]), x[3], x[7]);
  } else {
    Z sums[most / 2 + 1], differences[most / 2 + 1];
    const Z first = x[0];
#pragma GCC unroll 3
    for (std::int64_t j = 1; j <= radix / 2; ++j) {
      sums[j] = plus(x[j], x[radix - j]);
      differences[j] = minus(x[j], x[radix - j]);
      x[0] = plus(x[0], sums[j]);
    }
#pragma GCC unroll 3
    for (std::int64_t k = 1; k <= radix / 2; ++k) {
      Z cosines = first, sines = {hn::Zero(d), hn::Zero(d)};
      std::int64_t turn = 0;
#pragma GCC unroll 3
      for (std::int64_t j = 1; j <= radix / 2; ++j) {
        turn += turn + k < radix ? k : k - radix;
        const Z root = Wide<T>::factor(d, roots, turn);
        cosines = {hn::MulAdd(sums[j].re, root.re, cosines.re),
                   hn::MulAdd(sums[j].im, root.re, cosines.im)};
        sines = {hn::MulAdd(differences[j].re, root.im, sines.re),
                 hn::MulAdd(differences[j].im, root.im, sines.im)};
      }
      turn_both_ways(cosines, sines, x[radix - k], x[k]);
    }
  }
}

// `most` is the radix, but for the largest, which stands for all that have no loop of their own.
template <int most, class T>
HWY_NOINLINE void radix_pass(const FourierPass<T>& pass, const T* HWY_RESTRICT from,
                             T* HWY_RESTRICT to, Wide<T> at) {
  const AllLanes<T> d;
  const std::int64_t radix = most == largest_radix ? pass.radix : most;
  const std::int64_t groups = pass.groups, stride = pass.stride;
  const T* const roots = pass.roots;
  for (std::int64_t group = 0; group < groups; ++group) {
    const T* const twiddles = roots + 2 * (radix + group * (radix - 1));
    for (std::int64_t i = 0; i < stride; ++i) {
      typename Wide<T>::Point x[most];
      x[0] = at.get(d, from, group * stride + i);
#pragma GCC unroll 8
      for (std::int64_t j = 1; j < radix; ++j)
        x[j] = at.get(d, from, (j * groups + group) * stride + i);
      butterfly<most>(x, radix, roots);
      at.put(x[0], d, to, group * radix * stride + i);
#pragma GCC unroll 8
      for (std::int64_t k = 1; k < radix; ++k) {
        at.put(group == 0 ? x[k] : times(x[k], Wide<T>::factor(d, twiddles, k - 1)), d, to,
               (group * radix + k) * stride + i);
      }
    }
  }
}

template <class T>
void any_pass(const FourierPass<T>& pass, const T* from, T* to, bool inverse) {
  const auto loop = pass.radix == 8   ? radix_pass<8, T>
                    : pass.radix == 4 ? radix_pass<4, T>
                    : pass.radix == 2 ? radix_pass<2, T>
                    : pass.radix == 3 ? radix_pass<3, T>
                    : pass.radix == 5 ? radix_pass<5, T>
                    : pass.radix == 7 ? radix_pass<7, T>
                                      : radix_pass<largest_radix, T>;
  loop(pass, from, to, Wide<T>::of(inverse));
}

// Copies between a tensor and a block, towards the one that is not const.
template <std::int64_t width, class TensorPart, class BlockPart>
HWY_INLINE void copy_signals(TensorPart* tensor, const SignalLayout& layout, std::int64_t first,
                             BlockPart* block) {
  using T = std::remove_const_t<TensorPart>;
  constexpr bool loads = std::is_const_v<TensorPart>;
  constexpr std::int64_t size = sizeof(T);
  const std::int64_t points = layout.shape.extent, inner = layout.shape.inner, parts = layout.parts;
  const std::int64_t count = std::min(width, layout.count() - first);
  const std::int64_t length = points * parts, row = layout.spacing * width;
  const auto start = [&](std::int64_t signal) {
    return tensor + (signal / inner * points * inner + signal % inner) * parts;
  };
  TensorPart* const front = start(first);
  if constexpr (loads) {
    if (count < width || layout.spacing > 1) std::fill_n(block, length * row, T{0});
  }

  if constexpr (width == 1) {
    if (inner == 1 && row == 1) {
      if constexpr (loads) std::copy_n(front, length, block);
      if constexpr (!loads) std::copy_n(block, length, front);
      return;
    }
  } else if (count == width && inner == 1 && length >= width) {
    const PlaneCopy transpose = simd_transposer(size).copy;
    if constexpr (loads) {
      transpose(reinterpret_cast<const std::byte*>(front), reinterpret_cast<std::byte*>(block),
                {length, size, row * size}, {width, length * size, size});
    } else {
      transpose(reinterpret_cast<const std::byte*>(block), reinterpret_cast<std::byte*>(front),
                {width, size, length * size}, {length, row * size, size});
    }
    return;
  } else if (first % inner + width <= inner) {
    const AllLanes<T> d;
    for (std::int64_t k = 0; k < points; ++k) {
      TensorPart* const point = front + k * inner * parts;
      if constexpr (loads) {
        if (parts == 1) hn::StoreU(hn::LoadU(d, point), d, block + k * row);
        if (parts == 2) Wide<T>().put(Single<T>::get(d, point, 0), d, block, k);
      } else {
        if (parts == 1) hn::StoreU(hn::LoadU(d, block + k * row), d, point);
        if (parts == 2) Single<T>::put(Wide<T>().get(d, block, k), d, point, 0);
      }
    }
    return;
  }

  for (std::int64_t lane = 0; lane < count; ++lane) {
    TensorPart* const signal = start(first + lane);
    for (std::int64_t part = 0; part < parts; ++part) {
      for (std::int64_t k = 0; k < points; ++k) {
        BlockPart& place = block[(k * parts + part) * row + lane];
        if constexpr (loads) place = signal[k * inner * parts + part];
        if constexpr (!loads) signal[k * inner * parts + part] = place;
      }
    }
  }
}

template <std::int64_t width, class T>
void load_block(const T* tensor, const SignalLayout& layout, std::int64_t first, T* block) {
  copy_signals<width>(tensor, layout, first, block);
}

template <std::int64_t width, class T>
void store_block(const T* block, const SignalLayout& layout, std::int64_t first, T* tensor) {
  copy_signals<width>(tensor, layout, first, block);
}

template <class Block, std::int64_t width, class T>
constexpr BlockLoops<T> block_loops{width, load_block<width, T>, store_block<width, T>,
                                    multiply<Block, T>, untangle<Block, T>};

template <class T>
constexpr FourierLoops<T> loops{block_loops<Wide<T>, lanes<T>, T>, block_loops<Single<T>, 1, T>,
                                scale<T>, any_pass<T>, twist<T>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(fourier_loops, FourierLoops, loops)
