#include "kernels/movement/indexed.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "core/dispatch.hpp"
#include "kernels/elementwise/vector_loops.hpp"
#include "kernels/movement/strided_copy.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

// Indices are checked as they are used, which saves a pass over them.
class CheckedIndices {
 public:
  CheckedIndices(const Indexed& places, const Buffers& buffers)
      : indices_(buffers.input<std::int64_t>(1)),
        size_(places.per_element ? places.x.outer * places.count * places.x.inner : places.count),
        extent_(places.x.extent),
        wrap_(places.wrap) {}

  // Counted from the front. The error is about the first bad index, whichever thread gets to one.
  std::int64_t operator[](std::int64_t position) const {
    const std::int64_t index = indices_[position];
    if (static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(extent_)) return index;
    if (!wrap_ || index >= 0 || index < -extent_) {
      check_indices({indices_, static_cast<std::size_t>(size_)}, extent_, wrap_);
    }
    return index + extent_;
  }

 private:
  const std::int64_t* indices_;
  std::int64_t size_, extent_;
  bool wrap_;
};

// Fills the rows from `begin` to `end` of the [outer * count, inner] result.
template <class Word>
void gather_rows(const Indexed& places, const Buffers& buffers, std::int64_t begin,
                 std::int64_t end) {
  const auto [outer, extent, inner] = places.x;
  const CheckedIndices indices(places, buffers);
  Word* y = buffers.output<Word>();
  for (std::int64_t block = begin / places.count; block * places.count < end; ++block) {
    const std::int64_t base = block * places.count;
    const std::int64_t first = std::max(begin, base);
    const std::int64_t last = std::min(end, base + places.count);
    const std::int64_t shared = places.per_element ? 0 : base;
    const Word* source = buffers.input<Word>() + block * extent * inner;
    if (inner == 1) {
      for (std::int64_t row = first; row < last; ++row) y[row] = source[indices[row - shared]];
    } else if (places.per_element) {
      for (std::int64_t at = first * inner; at < last * inner; at += inner) {
        for (std::int64_t i = 0; i < inner; ++i) y[at + i] = source[indices[at + i] * inner + i];
      }
    } else {
      for (std::int64_t row = first; row < last; ++row) {
        std::copy_n(source + indices[row - shared] * inner, inner, y + row * inner);
      }
    }
  }
}

template <Combine combine, class T>
T combined(T old, T update) {
  // Unsigned arithmetic wraps.
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  if constexpr (combine == Combine::replace) return update;
  if constexpr (combine == Combine::add) return static_cast<T>(Wide(old) + Wide(update));
  if constexpr (combine == Combine::mul) return static_cast<T>(Wide(old) * Wide(update));
  const bool wins = combine == Combine::max ? update > old : update < old;
  return wins || std::isnan(update) ? update : old;
}

// Applies the updates of one outer index to `width` columns from `column` on.
using ScatterBand = void (*)(const Indexed& places, const Buffers& buffers, std::int64_t block,
                             std::int64_t column, std::int64_t width);

template <Combine combine, class T>
void scatter_band(const Indexed& places, const Buffers& buffers, std::int64_t block,
                  std::int64_t column, std::int64_t width) {
  const auto [outer, extent, inner] = places.x;
  const CheckedIndices indices(places, buffers);
  const std::int64_t count = places.count;
  const std::int64_t first = block * count * inner + column;
  const T* updates = buffers.input<T>(2) + first;
  T* y = buffers.output<T>() + block * extent * inner + column;
  if (inner == 1) {
    const std::int64_t own = places.per_element ? first : 0;
    for (std::int64_t row = 0; row < count; ++row) {
      T& to = y[indices[own + row]];
      to = combined<combine>(to, updates[row]);
    }
    return;
  }
  for (std::int64_t row = 0; row < count; ++row) {
    const T* from = updates + row * inner;
    if (places.per_element) {
      for (std::int64_t i = 0; i < width; ++i) {
        T& to = y[indices[first + row * inner + i] * inner + i];
        to = combined<combine>(to, from[i]);
      }
      continue;
    }
    T* to = y + indices[row] * inner;
    if (combine == Combine::replace) {
      std::copy_n(from, width, to);
    } else if (combine == Combine::add && std::is_floating_point_v<T> && width >= 16) {
      const void* const operands[] = {to, from};
      arithmetic_loops(dtype_of<T>).add(operands, to, width);
    } else {
      for (std::int64_t i = 0; i < width; ++i) to[i] = combined<combine>(to[i], from[i]);
    }
  }
}

ScatterBand choose_scatter_band(DType dtype, Combine combine) {
  if (combine == Combine::replace) {
    return dispatch_size(size_of(dtype), []<class Word>() -> ScatterBand {
      return scatter_band<Combine::replace, Word>;
    });
  }
  // A sum of bool is their maximum.
  if (dtype == boolean) {
    return choose_scatter_band(uint8, combine == Combine::add ? Combine::max : combine);
  }
  return dispatch_numeric(dtype, [&]<class T>() -> ScatterBand {
    if (combine == Combine::add) return scatter_band<Combine::add, T>;
    if (combine == Combine::mul) return scatter_band<Combine::mul, T>;
    return combine == Combine::max ? scatter_band<Combine::max, T> : scatter_band<Combine::min, T>;
  });
}

}  // namespace

void check_indices(std::span<const std::int64_t> indices, std::int64_t extent, bool wrap) {
  const std::int64_t lowest = wrap ? -extent : 0;
  const auto bad = std::ranges::find_if(
      indices, [&](std::int64_t index) { return index < lowest || index >= extent; });
  if (bad == indices.end()) return;
  fail("index {} at position {} is out of range for an axis of extent {}.{}", *bad,
       bad - indices.begin(), extent,
       extent > 0 ? fmt::format(" Use {} to {}.", lowest, extent - 1) : "");
}

Kernel gather(const Indexed& places, std::size_t element_size) {
  return dispatch_size(element_size, [&]<class Word>() -> Kernel {
    return [places](const Buffers& buffers) {
      parallel_for(places.x.outer * places.count, places.x.inner,
                   [&](std::int64_t begin, std::int64_t end) {
                     gather_rows<Word>(places, buffers, begin, end);
                   });
    };
  });
}

Kernel scatter(const Indexed& places, DType dtype, Combine combine) {
  const std::int64_t all[] = {places.x.outer * places.x.extent * places.x.inner};
  return [places, apply = choose_scatter_band(dtype, combine),
          copy = strided_copy(all, dense_view(all), dense_view(all), size_of(dtype))](
             const Buffers& buffers) {
    if (buffers.inputs[0] != buffers.outputs[0]) copy(buffers.inputs[0], buffers.outputs[0]);
    if (places.count == 0) return;
    // Tasks own whole columns, so no two meet at an element, whatever the indices.
    constexpr std::int64_t band = 512;
    const std::int64_t inner = places.x.inner;
    const std::int64_t bands = divide_up(inner, band);
    const auto run = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t column = task % bands * band;
        apply(places, buffers, task / bands, column, std::min(band, inner - column));
      }
    };
    parallel_for(places.x.outer * bands, places.count * std::min(band, inner), run);
  };
}

}  // namespace pullback::kernels
