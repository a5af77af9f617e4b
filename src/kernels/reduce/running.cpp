#include "kernels/reduce/running.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "core/dispatch.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

// Adjacent lines advance together, so that memory is read in order whatever the axis.
constexpr std::int64_t strip_width = 256;

struct Strip {
  std::int64_t first;   // the offset of its first step
  std::int64_t stride;  // from one step to the next
  std::int64_t steps, width;
  std::int64_t line;  // the index of its first line
};

void for_each_strip(AroundAxis shape, bool reverse, const auto& body) {
  const std::int64_t strips = divide_up(shape.inner, strip_width);
  const std::int64_t cost = shape.extent * std::min(shape.inner, strip_width);
  parallel_for(shape.outer * strips, cost, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t outer = task / strips;
      const std::int64_t column = task % strips * strip_width;
      const std::int64_t row = outer * shape.extent + (reverse ? shape.extent - 1 : 0);
      body(Strip{.first = row * shape.inner + column,
                 .stride = reverse ? -shape.inner : shape.inner,
                 .steps = shape.extent,
                 .width = std::min(strip_width, shape.inner - column),
                 .line = outer * shape.inner + column});
    }
  });
}

// `single` fixes the width at 1, which keeps the state in a register.
template <class T, Cumulation kind, bool single>
void cumulate_strip(const Buffers& buffers, Strip strip, bool exclusive) {
  using State = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
  const T* a = buffers.input<T>(0);
  const T* b = buffers.input<T>(kind == Cumulation::recurrence ? 1 : 0);
  T* y = buffers.output<T>();
  const std::int64_t width = single ? 1 : strip.width;
  State states[single ? 1 : strip_width];
  for (std::int64_t i = 0; i < width; ++i) {
    const std::int64_t at = strip.first + i;
    states[i] = static_cast<State>(+b[at]);
    y[at] = exclusive ? T{kind == Cumulation::prod} : b[at];
  }
  for (std::int64_t step = 1; step < strip.steps; ++step) {
    for (std::int64_t i = 0; i < width; ++i) {
      const std::int64_t at = strip.first + step * strip.stride + i;
      const State before = states[i];
      if constexpr (kind != Cumulation::sum) states[i] *= static_cast<State>(+a[at]);
      if constexpr (kind != Cumulation::prod) states[i] += static_cast<State>(+b[at]);
      y[at] = static_cast<T>(exclusive ? before : states[i]);
    }
  }
}

template <class T, class Better, bool single>
void search_strip(const Buffers& buffers, Strip strip) {
  const T* x = buffers.input<T>() + strip.first;
  std::int64_t* places = buffers.output<std::int64_t>() + strip.line;
  const std::int64_t width = single ? 1 : strip.width;
  const auto place = [&](std::int64_t step) {
    return strip.stride > 0 ? step : strip.steps - 1 - step;
  };
  T best[single ? 1 : strip_width];
  std::copy_n(x, width, best);
  std::fill_n(places, width, place(0));
  for (std::int64_t step = 1; step < strip.steps; ++step) {
    for (std::int64_t i = 0; i < width; ++i) {
      const T value = x[step * strip.stride + i];
      if (Better()(value, best[i]) || (std::isnan(value) && !std::isnan(best[i]))) {
        best[i] = value;
        places[i] = place(step);
      }
    }
  }
}

}  // namespace

Kernel cumulative_kernel(Cumulation kind, DType dtype, AroundAxis shape, bool exclusive,
                         bool reverse) {
  using enum Cumulation;
  const auto select = [&]<class T, Cumulation chosen>() {
    return shape.inner == 1 ? cumulate_strip<T, chosen, true> : cumulate_strip<T, chosen, false>;
  };
  const auto plan = [&]<class T>() {
    if constexpr (std::is_floating_point_v<T>) {
      if (kind == recurrence) return select.template operator()<T, recurrence>();
    }
    return kind == sum ? select.template operator()<T, sum>()
                       : select.template operator()<T, prod>();
  };
  // Sums and products that wrap have the same bits, signed or not.
  const auto run =
      is_floating(dtype) ? dispatch_floating(dtype, plan) : dispatch_size(size_of(dtype), plan);
  return [=](const Buffers& buffers) {
    for_each_strip(shape, reverse, [&](Strip strip) { run(buffers, strip, exclusive); });
  };
}

Kernel arg_extreme_kernel(Reduction extreme, DType dtype, AroundAxis shape, bool last) {
  const auto run = dispatch_numeric(dtype == boolean ? uint8 : dtype, [&]<class T>() {
    const auto select = [&]<class Better>(Better /*better*/) {
      return shape.inner == 1 ? search_strip<T, Better, true> : search_strip<T, Better, false>;
    };
    return extreme == Reduction::max ? select(std::greater<>()) : select(std::less<>());
  });
  return [=](const Buffers& buffers) {
    for_each_strip(shape, last, [&](Strip strip) { run(buffers, strip); });
  };
}

}  // namespace pullback::kernels
