// A task is a range of the result's rows. It moves down them in bands, and keeps the rows of the
// first convolution that the next band reads too. Only those between tasks are computed twice.
#include "kernels/conv/chain.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/conv/stencil_loops.hpp"
#include "kernels/conv/windows.hpp"
#include "kernels/gemm/operand.hpp"

namespace pullback::kernels {
namespace {

/// What the images of a band may take of the L2 cache, in elements.
constexpr std::int64_t band_size = 48 << 10;

/// Whether the weights are a single block, which leaves room for a band.
bool is_thin(const ConvShape& conv) {
  constexpr std::int64_t most_weights = 16 << 10;
  constexpr std::int64_t most_depth = 512;
  return conv.groups == 1 && filter_size(conv) <= most_depth &&
         filter_size(conv) * conv.output_channels <= most_weights;
}

std::int64_t rows_spanned(const WindowAxis& axis, std::int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
}

class Chain {
 public:
  Chain(const ConvChain& chain, Epilogue epilogue, int threads)
      : first_(chain.convs[0]),
        down_(chain.convs[1].window[0]),
        across_(chain.convs[1].window[1]),
        projects_(chain.convs.size() == 3),
        results_(chain.convs.back().output_channels),
        image_(padded_conv_input(float32, first_)),
        windows_(input_windows(first_, image_)),
        stencil_(make_stencil(forward_gather(chain.convs[1].window), channels(), channels())),
        clamps_(chain.clamps.begin(), chain.clamps.end()),
        epilogue_(std::move(epilogue)) {
    clamps_.push_back(as_clamp<float>(epilogue_));
    while (band_ < down_.output && band_elements(band_ + 1) <= band_size) ++band_;
    worker_size_ = round_up(band_elements(band_), 16);
    constexpr std::int64_t task_rows = 16;
    const std::int64_t rows = first_.batch * down_.output;
    const std::int64_t rounds = std::max<std::int64_t>(1, rows / task_rows / threads);
    tasks_ = {rows, 1, std::min(rows, rounds * threads)};
  }

  std::size_t scratch_bytes(int threads) const {
    return image_.scratch_bytes() + threads * worker_size_ * sizeof(float);
  }

  void operator()(const Buffers& buffers) const {
    const auto* const x =
        static_cast<const float*>(image_.fill(buffers.inputs[0], buffers.scratch));
    auto* const memory = reinterpret_cast<float*>(buffers.scratch + image_.scratch_bytes());
    parallel_tasks(tasks_.parts, [&](std::int64_t task, int worker) {
      const Range rows = tasks_[task];
      for (std::int64_t row = rows.begin; row < rows.begin + rows.size;) {
        const std::int64_t first = row % down_.output;
        const std::int64_t count = std::min(down_.output - first, rows.begin + rows.size - row);
        run_rows(buffers, x, row / down_.output, {first, count}, memory + worker * worker_size_);
        row += count;
      }
    });
  }

 private:
  std::int64_t channels() const { return first_.output_channels; }
  /// The elements in one row of the first convolution's result.
  std::int64_t wide_row() const { return across_.input * channels(); }

  std::int64_t band_elements(std::int64_t rows) const {
    return rows_spanned(down_, rows) * wide_row() + (projects_ ? rows * stencil_.row_size : 0);
  }

  void run_rows(const Buffers& buffers, const float* x, std::int64_t image, Range rows,
                float* wide) const {
    const Partition bands = partition(rows.size, band_);
    // `wide` holds the rows from `held` up to `end`.
    std::int64_t held = 0;
    std::int64_t end = 0;
    for (std::int64_t i = 0; i < bands.parts; ++i) {
      const Range band{rows.begin + bands[i].begin, bands[i].size};
      const std::int64_t top = band.begin * down_.stride - down_.pad_before;
      const std::int64_t begin = std::clamp<std::int64_t>(top, 0, down_.input);
      const std::int64_t kept = std::max<std::int64_t>(end - begin, 0);
      if (kept > 0) {
        std::memmove(wide, wide + (begin - held) * wide_row(), kept * wide_row() * sizeof(float));
      }
      held = begin;
      end = std::clamp(top + rows_spanned(down_, band.size), begin, down_.input);
      widen(buffers, x, {image * down_.input + begin + kept, end - begin - kept},
            wide + kept * wide_row());
      finish(buffers, image, band, wide, held);
    }
  }

  /// The first convolution, for these rows of the whole batch.
  void widen(const Buffers& buffers, const float* x, Range rows, float* target) const {
    tiles_.multiply({.rows = rows.size * across_.input,
                     .columns = channels(),
                     .depth = depth_,
                     .a = windows_.view(x, 0).from(rows.begin * across_.input, 0),
                     .b = tiles_.packed(buffers.input<float>(1), depth_),
                     .c = target,
                     .c_rows = channels(),
                     .bias = buffers.input<float>(2),
                     .clamp = clamps_[0]});
  }

  /// The other convolutions, from the rows that start with row `held`.
  void finish(const Buffers& buffers, std::int64_t image, Range band, float* wide,
              std::int64_t held) const {
    const std::int64_t positions = band.size * across_.output;
    float* const y =
        buffers.output<float>() + (image * down_.output + band.begin) * across_.output * results_;
    float* const filtered = projects_ ? wide + rows_spanned(down_, band_) * wide_row() : y;
    const StencilWeights<float> weights{buffers.input<float>(3), buffers.input<float>(4),
                                        clamps_[1]};
    for (std::int64_t i = 0; i < band.size; ++i) {
      Stencil::Row row = stencil_.rows[band.begin + i];
      row.source -= held * wide_row();
      loops_.weigh(stencil_, row, wide, weights, filtered + i * stencil_.row_size);
    }
    if (projects_) {
      tiles_.multiply({.rows = positions,
                       .columns = results_,
                       .depth = channels(),
                       .a = {filtered, channels()},
                       .b = tiles_.packed(buffers.input<float>(5), channels()),
                       .c = y,
                       .c_rows = results_,
                       .bias = buffers.input<float>(6),
                       .clamp = clamps_[2]});
    }
    if (!clamps_.back()) epilogue_(y, positions * results_);
  }

  TileRoutines<float> tiles_ = tile_routines<float>();
  StencilLoops<float> loops_ = stencil_loops<float>();
  ConvShape first_;
  std::int64_t depth_ = filter_size(first_);
  /// The axes of the depthwise convolution.
  WindowAxis down_, across_;
  bool projects_;
  std::int64_t results_;
  PaddedImage image_;
  GemmOperand windows_;
  Stencil stencil_;
  /// One for each convolution.
  std::vector<std::optional<Clamp<float>>> clamps_;
  Epilogue epilogue_;
  /// The most rows of the result in one band.
  std::int64_t band_ = 1;
  std::int64_t worker_size_;
  Partition tasks_{};
};

}  // namespace

bool may_follow(const std::vector<ConvShape>& convs, const ConvShape& next) {
  if (next.window.size() != 2) return false;
  if (convs.size() == 2) {
    return is_thin(next) && std::ranges::all_of(next.window, [](const WindowAxis& axis) {
             return axis.kernel == 1 && axis.stride == 1 && axis.output == axis.input;
           });
  }
  // The image must be too large for the cache, and much taller than a window.
  constexpr std::int64_t least_windows = 8;
  const WindowAxis& down = next.window[0];
  return convs.size() == 1 && is_thin(convs[0]) && is_depthwise(next) &&
         down.input * next.window[1].input * next.input_channels > 2 * band_size &&
         down.input >= least_windows * rows_spanned(down, 1);
}

ScratchKernel conv_chain_kernel(const ConvChain& chain, Epilogue epilogue, int threads) {
  Chain kernel(chain, std::move(epilogue), threads);
  const std::size_t scratch_bytes = kernel.scratch_bytes(threads);
  return {std::move(kernel), scratch_bytes};
}

}  // namespace pullback::kernels
