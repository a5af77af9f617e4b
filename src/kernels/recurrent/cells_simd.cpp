#include "kernels/recurrent/cells.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recurrent/cells_simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h has to come first.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/math.hpp"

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

template <class D>
struct Gate {
  hn::Vec<D> value, slope;
};

template <CellKind cell, class T>
HWY_FLATTEN void advance(const CellStep<T>& step) {
  const CellStep<T> s = step;
  for_each_vector<T>(s.size, [&](auto d, int64_t first) HWY_ATTR {
    const Units<decltype(d)> at{first, s.size};
    const auto sum = [&](int gate) HWY_ATTR {
      return at.load(s.projected, gate) + at.load(s.recurrent, gate);
    };
    const auto kept = [&](auto argument, int gate) HWY_ATTR {
      at.store(argument, s.gates, gate);
      return argument;
    };
    at.fetch(s.projected, s.ahead, gate_count(cell));
    at.fetch(s.previous, s.ahead);
    at.fetch(s.output, s.ahead);
    if constexpr (keeps_memo(cell)) at.fetch(s.memo, s.ahead);
    auto hidden = at.load(s.hidden);
    at.store(hidden, s.previous);
    if constexpr (cell == CellKind::lstm) {
      const auto input = math::sigmoid(d, kept(sum(0), 0));
      const auto forget = math::sigmoid(d, kept(sum(1), 1));
      const auto candidate = math::tanh(d, kept(sum(2), 2));
      const auto output = math::sigmoid(d, kept(sum(3), 3));
      const auto old_memory = at.load(s.memory);
      const auto memory = hn::MulAdd(forget, old_memory, input * candidate);
      hidden = output * math::tanh(d, memory);
      at.store(memory, s.memory);
      at.store(old_memory, s.memo);
    } else if constexpr (cell == CellKind::gru) {
      const auto reset = math::sigmoid(d, kept(sum(0), 0));
      const auto update = math::sigmoid(d, kept(sum(1), 1));
      const auto product = at.load(s.recurrent, 2);
      const auto candidate =
          math::tanh(d, kept(hn::MulAdd(reset, product, at.load(s.projected, 2)), 2));
      hidden = hn::MulAdd(hn::Set(d, 1) - update, candidate, update * hidden);
      at.store(product, s.memo);
    } else {
      const auto x = kept(sum(0), 0);
      hidden =
          cell == CellKind::tanh ? math::tanh(d, x) : hn::IfThenZeroElse(hn::Le(x, hn::Zero(d)), x);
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
    [[maybe_unused]] const auto sigmoid_gate = [&](int gate) HWY_ATTR {
      const auto x = at.load(s.gates, gate);
      return Gate<decltype(d)>{math::sigmoid(d, x), math::sigmoid_slope(d, x)};
    };
    [[maybe_unused]] const auto tanh_gate = [&](int gate) HWY_ATTR {
      const auto x = at.load(s.gates, gate);
      return Gate<decltype(d)>{math::tanh(d, x), math::tanh_slope(d, x)};
    };
    at.fetch(s.gates, s.ahead, gate_count(cell));
    if constexpr (keeps_memo(cell)) at.fetch(s.memo, s.ahead);
    auto dh = at.load(s.d_hidden);
    if (s.d_output != nullptr) dh = dh + at.load(s.d_output);
    auto direct = hn::Zero(d);
    if constexpr (cell == CellKind::lstm) {
      const auto [input, input_slope] = sigmoid_gate(0);
      const auto [forget, forget_slope] = sigmoid_gate(1);
      const auto [candidate, candidate_slope] = tanh_gate(2);
      const auto [output, output_slope] = sigmoid_gate(3);
      const auto old_memory = at.load(s.memo);
      const auto memory = hn::MulAdd(forget, old_memory, input * candidate);
      const auto dc = hn::MulAdd(dh * output, math::tanh_slope(d, memory), at.load(s.d_memory));
      at.store(dc * forget, s.d_memory);
      store_both(dc * candidate * input_slope, 0);
      store_both(dc * old_memory * forget_slope, 1);
      store_both(dc * input * candidate_slope, 2);
      store_both(dh * math::tanh(d, memory) * output_slope, 3);
    } else if constexpr (cell == CellKind::gru) {
      at.fetch(s.previous, s.ahead);
      const auto [reset, reset_slope] = sigmoid_gate(0);
      const auto [update, update_slope] = sigmoid_gate(1);
      const auto [candidate, candidate_slope] = tanh_gate(2);
      const auto dn = dh * math::sigmoid(d, hn::Neg(at.load(s.gates, 1))) * candidate_slope;
      direct = dh * update;
      store_both(dn * at.load(s.memo) * reset_slope, 0);
      store_both(dh * (at.load(s.previous) - candidate) * update_slope, 1);
      at.store(dn, s.d_projected, 2);
      at.store(dn * reset, s.d_recurrent, 2);
    } else {
      const auto x = at.load(s.gates);
      store_both(cell == CellKind::tanh ? dh * math::tanh_slope(d, x)
                                        : hn::IfThenZeroElse(hn::Le(x, hn::Zero(d)), dh),
                 0);
    }
    at.store(direct, s.d_hidden);
  });
}

template <class T, CellKind... cells>
constexpr AllCellRoutines<T> routines_of{{{advance<cells, T>, retreat<cells, T>}...}};
template <class T>
constexpr auto routines =
    routines_of<T, CellKind::tanh, CellKind::relu, CellKind::gru, CellKind::lstm>;

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(cell_routines, AllCellRoutines, routines)
