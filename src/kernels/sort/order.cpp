#include "kernels/sort/order.hpp"

#include <algorithm>
#include <bit>
#include <compare>
#include <numeric>
#include <ranges>

#include "core/checked.hpp"
#include "core/dispatch.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

// An element as an unsigned integer of the same order, so that one sort serves every dtype.
using OrderKey = std::uint64_t (*)(const void* elements, std::int64_t index);

template <class T>
std::uint64_t order_key(const void* elements, std::int64_t index) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  const T element = static_cast<const T*>(elements)[index];
  if constexpr (is_floating(dtype_of<T>)) {
    // Adding 0 turns -0 into 0.
    const double value = convert<double>(element) + 0.0;
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return std::isnan(value) ? ~std::uint64_t{0} : value < 0 ? ~bits : bits | sign;
  } else {
    return convert<std::uint64_t>(element) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

OrderKey order_key_of(DType dtype) {
  return dispatch(dtype, []<class T>() -> OrderKey { return order_key<T>; });
}

// The index breaks ties, which makes any sort stable.
struct KeyedIndex {
  std::uint64_t key;
  std::int64_t index;

  bool operator<(const KeyedIndex& other) const {
    return key != other.key ? key < other.key : index < other.index;
  }
};

void sort_first(KeyedIndex* items, std::int64_t count, std::int64_t length) {
  // A small heap turns most elements away with one comparison.
  if (count * 16 < length) {
    std::partial_sort(items, items + count, items + length);
  } else {
    std::nth_element(items, items + count, items + length);
    std::sort(items, items + count);
  }
}

}  // namespace

ScratchKernel argsort(AroundAxis x, DType dtype, std::int64_t count, bool descending, int threads) {
  const auto run = [x, count, key = order_key_of(dtype),
                    flip = descending ? ~std::uint64_t{0} : 0](const Buffers& buffers) {
    const std::int64_t lanes = x.outer * x.inner;
    const std::int64_t per_task = std::max<std::int64_t>(1, 4096 / x.extent);
    parallel_tasks(divide_up(lanes, per_task), [&](std::int64_t task, int worker) {
      KeyedIndex* items = reinterpret_cast<KeyedIndex*>(buffers.scratch) + worker * x.extent;
      for (std::int64_t lane = task * per_task; lane < std::min(lanes, (task + 1) * per_task);
           ++lane) {
        const std::int64_t block = lane / x.inner;
        const std::int64_t column = lane % x.inner;
        for (std::int64_t i = 0; i < x.extent; ++i) {
          items[i] = {key(buffers.inputs[0], (block * x.extent + i) * x.inner + column) ^ flip, i};
        }
        sort_first(items, count, x.extent);
        for (std::int64_t i = 0; i < count; ++i) {
          buffers.output<std::int64_t>()[(block * count + i) * x.inner + column] = items[i].index;
        }
      }
    });
  };
  return {run, static_cast<std::size_t>(
                   checked_mul(x.extent, threads * std::int64_t{sizeof(KeyedIndex)}))};
}

Kernel searchsorted(std::int64_t rows, std::int64_t length, std::int64_t count, DType dtype,
                    bool or_equal) {
  return [=, key = order_key_of(dtype)](const Buffers& buffers) {
    parallel_for(rows * count, 32, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const std::uint64_t value = key(buffers.inputs[1], i);
        const auto row = std::views::iota(i / count * length, (i / count + 1) * length);
        const auto place = std::ranges::partition_point(row, [&](std::int64_t at) {
          const std::uint64_t element = key(buffers.inputs[0], at);
          return or_equal ? element <= value : element < value;
        });
        buffers.output<std::int64_t>()[i] = static_cast<std::int64_t>(place - row.begin());
      }
    });
  };
}

ScratchKernel factorize(std::int64_t rows, std::int64_t width, DType dtype, bool sorted) {
  const auto run = [=, key = order_key_of(dtype)](const Buffers& buffers) {
    const auto compare = [&](std::int64_t a, std::int64_t b) {
      auto result = std::strong_ordering::equal;
      for (std::int64_t i = 0; i < width && std::is_eq(result); ++i) {
        result = key(buffers.inputs[0], a * width + i) <=> key(buffers.inputs[0], b * width + i);
      }
      return result;
    };
    auto* order = reinterpret_cast<std::int64_t*>(buffers.scratch);
    std::iota(order, order + rows, std::int64_t{0});
    std::sort(order, order + rows, [&](std::int64_t a, std::int64_t b) {
      const auto result = compare(a, b);
      return std::is_eq(result) ? a < b : std::is_lt(result);
    });
    // A run of equal rows starts with their first occurrence. Unsorted, that is their interim
    // label.
    auto* labels = buffers.output<std::int64_t>();
    std::int64_t label = -1;
    for (std::int64_t i = 0; i < rows; ++i) {
      if (i == 0 || std::is_neq(compare(order[i - 1], order[i])))
        label = sorted ? label + 1 : order[i];
      labels[order[i]] = label;
    }
    if (sorted) return;
    std::int64_t seen = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
      labels[row] = labels[row] == row ? seen++ : labels[labels[row]];
    }
  };
  return {run, static_cast<std::size_t>(checked_mul(rows, sizeof(std::int64_t)))};
}

}  // namespace pullback::kernels
