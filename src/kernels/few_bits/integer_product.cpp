// x is made unsigned and w signed, with their zero points z and u moved alike. Then over K steps,
//   sum (x - z) (w - u) = sum x w - z (sum w - K u) - u sum x.
#include "kernels/few_bits/integer_product.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "kernels/few_bits/integer_tiles.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

using std::int32_t;
using std::int64_t;

// The panels, then for each column sum w - K u, and then -u.
struct BytePanels {
  BytePanels(int64_t depth, int64_t columns)
      : words(divide_up(depth, tiles.steps_per_word)),
        padded(round_up(columns, tiles.panel_width)) {}

  int64_t sums_at() const { return words * padded; }
  int64_t factors_at() const { return sums_at() + padded; }
  int64_t size() const { return factors_at() + padded; }

  IntegerRoutines tiles = integer_routines();
  int64_t words, padded;
};

int32_t wrapped(int64_t value) { return static_cast<int32_t>(value); }

class IntegerProduct {
 public:
  IntegerProduct(const ConvShape& shape, bool is_signed, Epilogue epilogue, int threads)
      : shape_(shape),
        epilogue_(std::move(epilogue)),
        flip_(is_signed ? 0x80 : 0),
        panels_(tap_count(shape) * shape.input_channels, shape.output_channels),
        step_bytes_(4 / panels_.tiles.steps_per_word) {
    int64_t all = shape.batch;
    is_in_place_ = step_bytes_ == 1 && !is_signed && shape.input_channels % 4 == 0;
    for (const WindowAxis& axis : shape.window) {
      all *= axis.output;
      is_in_place_ &=
          axis.kernel == 1 && axis.stride == 1 && axis.input == axis.output && axis.pad_before == 0;
    }
    // The rows of a task stay in the L2 cache, and so does its part of the result.
    const int64_t height = panels_.tiles.tile_rows;
    const int64_t fitting = (int64_t{1} << 15) / std::max(panels_.words, panels_.padded / 2);
    const int64_t wanted = threads > 1 ? 4 * int64_t{threads} : 1;
    const int64_t most = std::min(fitting, std::max(divide_up(all, wanted), 4 * height));
    rows_ = partition(all, std::max(most, height), height);
    const int64_t width = panels_.tiles.panel_width;
    columns_ = {shape.output_channels, width,
                std::min(divide_up(wanted, rows_.parts), panels_.padded / width)};
    // For the rows of a, their sums, those of a panel, and where a window starts.
    room_ =
        round_up(rows_.longest() * (panels_.words + 1) + width + 2 * std::ssize(shape.window), 16);
  }

  std::size_t scratch_bytes(int threads) const { return threads * room_ * sizeof(int32_t); }

  void operator()(const Buffers& buffers) const {
    const auto* const zero = buffers.input<std::uint8_t>(2);
    const auto z = static_cast<std::uint8_t>((zero != nullptr ? *zero : 0) ^ flip_);
    parallel_tasks(rows_.parts * columns_.parts, [&](int64_t task, int worker) {
      multiply(buffers, z, rows_[task / columns_.parts], columns_[task % columns_.parts],
               reinterpret_cast<int32_t*>(buffers.scratch) + worker * room_);
    });
  }

 private:
  void multiply(const Buffers& buffers, std::uint8_t z, Range rows, Range columns,
                int32_t* scratch) const {
    const IntegerRoutines& tiles = panels_.tiles;
    const int64_t words = panels_.words, stride = shape_.output_channels;
    const auto* const w = buffers.input<int32_t>(1);
    const int32_t* const factors = w + panels_.factors_at();
    const bool needs_sums = std::any_of(factors + columns.begin,
                                        factors + columns.begin + columns.size, std::identity());
    int32_t* const of_row = scratch + rows.size * words;
    int32_t* const of_column = of_row + rows.size;
    const int32_t* const a = rows_of(buffers.input<std::uint8_t>(), z, rows, scratch);
    for (int64_t m = 0; m < rows.size && needs_sums; ++m)
      of_row[m] = tiles.sum(a + m * words, words);
    int32_t* const c = buffers.output<int32_t>() + rows.begin * stride;
    for (int64_t n = columns.begin; n < columns.begin + columns.size; n += tiles.panel_width) {
      for (int64_t i = 0; i < tiles.panel_width; ++i)
        of_column[i] = wrapped(-int64_t{z} * w[panels_.sums_at() + n + i]);
      tiles.multiply({rows.size, std::min(tiles.panel_width, stride - n), words, a, w + n * words,
                      of_column, needs_sums ? of_row : nullptr, factors + n, c + n, stride});
    }
    if (columns.size == stride) return epilogue_(c, rows.size * stride);
    for (int64_t m = 0; m < rows.size; ++m) epilogue_(c + m * stride + columns.begin, columns.size);
  }

  // The windows of these positions, as the rows of a.
  const int32_t* rows_of(const std::uint8_t* x, std::uint8_t z, Range rows, int32_t* a) const {
    const int64_t words = panels_.words;
    if (is_in_place_ && reinterpret_cast<std::uintptr_t>(x) % sizeof(int32_t) == 0)
      return reinterpret_cast<const int32_t*>(x) + rows.begin * words;
    auto* const firsts = reinterpret_cast<int64_t*>(a + room_) - shape_.window.size();
    for (int64_t m = 0; m < rows.size; ++m) {
      int64_t rest = rows.begin + m;
      for (std::size_t i = shape_.window.size(); i-- > 0;) {
        const WindowAxis& axis = shape_.window[i];
        firsts[i] = rest % axis.output * axis.stride - axis.pad_before;
        rest /= axis.output;
      }
      a[(m + 1) * words - 1] = 0;
      auto* steps = reinterpret_cast<std::byte*>(a + m * words);
      gather_along(0, x, rest, firsts, z, steps);
    }
    return a;
  }

  // `source` counts the input's positions along the axes so far, or is negative in the padding.
  // NOLINTNEXTLINE(misc-no-recursion): once for each axis.
  void gather_along(std::size_t index, const std::uint8_t* x, int64_t source, const int64_t* firsts,
                    std::uint8_t z, std::byte*& steps) const {
    if (index == shape_.window.size()) return put(x, source, 1, z, steps);
    const WindowAxis& axis = shape_.window[index];
    const int64_t first = firsts[index];
    const bool is_one_run = index + 1 == shape_.window.size() && axis.dilation == 1 &&
                            source >= 0 && first >= 0 && first + axis.kernel <= axis.input;
    if (is_one_run) return put(x, source * axis.input + first, axis.kernel, z, steps);
    for (int64_t tap = 0, at = first; tap < axis.kernel; ++tap, at += axis.dilation) {
      const bool is_inside = source >= 0 && at >= 0 && at < axis.input;
      gather_along(index + 1, x, is_inside ? source * axis.input + at : -1, firsts, z, steps);
    }
  }

  void put(const std::uint8_t* x, int64_t source, int64_t positions, std::uint8_t z,
           std::byte*& steps) const {
    const int64_t count = positions * shape_.input_channels;
    if (source >= 0 && step_bytes_ == 1 && flip_ == 0) {
      std::memcpy(steps, x + source * shape_.input_channels, count);
    } else if (source >= 0) {
      panels_.tiles.arrange(x + source * shape_.input_channels, count, flip_, steps);
    } else if (step_bytes_ == 1) {
      std::memset(steps, z, count);
    } else {
      std::fill_n(reinterpret_cast<std::uint16_t*>(steps), count, z);
    }
    steps += count * step_bytes_;
  }

  ConvShape shape_;
  Epilogue epilogue_;
  std::uint8_t flip_;
  BytePanels panels_;
  int64_t step_bytes_, room_;
  // Whether x has the rows of a as it is.
  bool is_in_place_;
  Partition rows_, columns_;
};

}  // namespace

int64_t packed_words(const ByteWeights& w) { return BytePanels(w.depth, w.columns).size(); }

Kernel byte_packing_kernel(const ByteWeights& w) {
  return [w, panels = BytePanels(w.depth, w.columns)](const Buffers& buffers) {
    const auto as_signed = [&](std::uint8_t byte) {
      return int64_t{w.is_signed ? byte ^ 0x80 : byte} - 128;
    };
    const int64_t width = panels.tiles.panel_width, steps = panels.tiles.steps_per_word;
    const int64_t bits = 32 / steps;
    auto* const packed = buffers.output<int32_t>();
    const auto* const bytes = buffers.input<std::uint8_t>();
    const auto* const zeros = buffers.input<std::uint8_t>(1);
    parallel_tasks(panels.padded / width, [&](int64_t panel, int /*worker*/) {
      for (int64_t n = panel * width; n < (panel + 1) * width; ++n) {
        int64_t sum = 0;
        for (int64_t word = 0; word < panels.words; ++word) {
          int64_t all = 0;
          for (int64_t i = 0, k = word * steps; i < steps && k < w.depth && n < w.columns;
               ++i, ++k) {
            const int64_t value =
                as_signed(bytes[w.transposed ? n * w.depth + k : k * w.columns + n]);
            sum += value;
            all |= (value & ((int64_t{1} << bits) - 1)) << (i * bits);
          }
          packed[(panel * panels.words + word) * width + n % width] = wrapped(all);
        }
        const int64_t u = n < w.columns ? as_signed(zeros != nullptr ? zeros[n] : 0) : 0;
        packed[panels.sums_at() + n] = wrapped(sum - w.depth * u);
        packed[panels.factors_at() + n] = wrapped(-u);
      }
    });
  };
}

ScratchKernel integer_product_kernel(const ConvShape& shape, bool is_x_signed, Epilogue epilogue,
                                     int threads) {
  IntegerProduct product(shape, is_x_signed, std::move(epilogue), threads);
  const std::size_t bytes = product.scratch_bytes(threads);
  return {std::move(product), bytes};
}

}  // namespace pullback::kernels
