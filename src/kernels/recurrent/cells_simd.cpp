#include "kernels/recurrent/cells.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recurrent/cells_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

using std::int64_t;

/// One vector of a cell's units.
template <class D, class T = hn::TFromD<D>>
struct Units {
  HWY_INLINE hn::Vec<D> load(const T* data, int gate = 0) const {
    return hn::LoadU(D(), data + gate * size + first);
  }
  HWY_INLINE void store(hn::Vec<D> value, T* data, int gate = 0) const {
    hn::StoreU(value, D(), data + gate * size + first);
  }
  /// The same units, `steps` further on in a tensor with that many gates.
  HWY_INLINE void fetch(const T* data, int64_t steps, int64_t gates = 1) const {
#pragma GCC unroll 4
    for (int gate = 0; gate < gates; ++gate) prefetch(data, (steps * gates + gate) * size + first);
  }

  int64_t first, size;
};

/// The derivatives of sigmoid and tanh, from their results.
template <class V>
HWY_INLINE V sigmoid_slope(V y) {
  return y * (hn::Set(hn::DFromV<V>(), 1) - y);
}

template <class V>
HWY_INLINE V tanh_slope(V y) {
  return hn::NegMulAdd(y, y, hn::Set(hn::DFromV<V>(), 1));
}

template <CellKind cell, class T>
HWY_FLATTEN void advance(const CellStep<T>& step) {
  const CellStep<T> s = step;
  for_each_vector<T>(s.size, [&](auto d, int64_t first) HWY_ATTR {
    const Units<decltype(d)> at{first, s.size};
    const auto sum = [&](int gate) HWY_ATTR {
      return at.load(s.projected, gate) + at.load(s.recurrent, gate);
    };
    at.fetch(s.projected, s.ahead, gate_count(cell));
    at.fetch(s.previous, s.ahead);
    at.fetch(s.output, s.ahead);
    if constexpr (keeps_memo(cell)) at.fetch(s.memo, s.ahead);
    auto hidden = at.load(s.hidden);
    at.store(hidden, s.previous);
    if constexpr (cell == CellKind::lstm) {
      const auto input = math::sigmoid(d, sum(0));
      const auto forget = math::sigmoid(d, sum(1));
      const auto candidate = math::tanh(d, sum(2));
      const auto output = math::sigmoid(d, sum(3));
      const auto old_memory = at.load(s.memory);
      const auto memory = hn::MulAdd(forget, old_memory, input * candidate);
      hidden = output * math::tanh(d, memory);
      at.store(memory, s.memory);
      at.store(old_memory, s.memo);
      at.store(input, s.gates, 0);
      at.store(forget, s.gates, 1);
      at.store(candidate, s.gates, 2);
      at.store(output, s.gates, 3);
    } else if constexpr (cell == CellKind::gru) {
      const auto reset = math::sigmoid(d, sum(0));
      const auto update = math::sigmoid(d, sum(1));
      const auto product = at.load(s.recurrent, 2);
      const auto candidate = math::tanh(d, hn::MulAdd(reset, product, at.load(s.projected, 2)));
      hidden = hn::MulAdd(hn::Set(d, 1) - update, candidate, update * hidden);
      at.store(product, s.memo);
      at.store(reset, s.gates, 0);
      at.store(update, s.gates, 1);
      at.store(candidate, s.gates, 2);
    } else {
      const auto x = sum(0);
      hidden =
          cell == CellKind::tanh ? math::tanh(d, x) : hn::IfThenZeroElse(hn::Le(x, hn::Zero(d)), x);
      at.store(hidden, s.gates);
    }
    at.store(hidden, s.hidden);
    at.store(hidden, s.output);
  });
}

template <CellKind cell, class T>
HWY_FLATTEN void retreat(const CellGradientStep<T>& step) {
  const CellGradientStep<T> s = step;
  for_each_vector<T>(s.size, [&](auto d, int64_t first) HWY_ATTR {
    const Units<decltype(d)> at{first, s.size};
    const auto store_both = [&](auto gradient, int gate) HWY_ATTR {
      at.store(gradient, s.d_projected, gate);
      at.store(gradient, s.d_recurrent, gate);
    };
    at.fetch(s.gates, s.ahead, gate_count(cell));
    if constexpr (keeps_memo(cell)) at.fetch(s.memo, s.ahead);
    auto dh = at.load(s.d_hidden);
    if (s.d_output != nullptr) dh = dh + at.load(s.d_output);
    auto direct = hn::Zero(d);
    if constexpr (cell == CellKind::lstm) {
      const auto input = at.load(s.gates, 0);
      const auto forget = at.load(s.gates, 1);
      const auto candidate = at.load(s.gates, 2);
      const auto output = at.load(s.gates, 3);
      const auto old_memory = at.load(s.memo);
      const auto squashed = math::tanh(d, hn::MulAdd(forget, old_memory, input * candidate));
      const auto dc = hn::MulAdd(dh * output, tanh_slope(squashed), at.load(s.d_memory));
      at.store(dc * forget, s.d_memory);
      store_both(dc * candidate * sigmoid_slope(input), 0);
      store_both(dc * old_memory * sigmoid_slope(forget), 1);
      store_both(dc * input * tanh_slope(candidate), 2);
      store_both(dh * squashed * sigmoid_slope(output), 3);
    } else if constexpr (cell == CellKind::gru) {
      at.fetch(s.previous, s.ahead);
      const auto reset = at.load(s.gates, 0);
      const auto update = at.load(s.gates, 1);
      const auto candidate = at.load(s.gates, 2);
      const auto dn = dh * (hn::Set(d, 1) - update) * tanh_slope(candidate);
      direct = dh * update;
      store_both(dn * at.load(s.memo) * sigmoid_slope(reset), 0);
      store_both(dh * (at.load(s.previous) - candidate) * sigmoid_slope(update), 1);
      at.store(dn, s.d_projected, 2);
      at.store(dn * reset, s.d_recurrent, 2);
    } else {
      const auto y = at.load(s.gates);
      store_both(cell == CellKind::tanh ? dh * tanh_slope(y)
                                        : hn::IfThenZeroElse(hn::Le(y, hn::Zero(d)), dh),
                 0);
    }
    at.store(direct, s.d_hidden);
  });
}

template <class T, CellKind... cells>
constexpr CellRoutines<T> routines_of[] = {{advance<cells, T>, retreat<cells, T>}...};

template <class T>
CellRoutines<T> routines(CellKind cell) {
  using enum CellKind;
  return routines_of<T, tanh, relu, gru, lstm>[static_cast<int>(cell)];
}

CellRoutines<float> float_cells(CellKind cell) { return routines<float>(cell); }
CellRoutines<double> double_cells(CellKind cell) { return routines<double>(cell); }

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pullback::kernels {

HWY_EXPORT(float_cells);
HWY_EXPORT(double_cells);

template <>
CellRoutines<float> cell_routines(CellKind cell) {
  return HWY_DYNAMIC_DISPATCH(float_cells)(cell);
}

template <>
CellRoutines<double> cell_routines(CellKind cell) {
  return HWY_DYNAMIC_DISPATCH(double_cells)(cell);
}

}  // namespace pullback::kernels
#endif
