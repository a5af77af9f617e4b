#include "kernels/attention/one_query.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/gemm/dots.hpp"
#include "kernels/normalization/softmax.hpp"

namespace pullback::kernels {
namespace {

template <class T>
class OneQuery {
 public:
  explicit OneQuery(AttentionLayout given)
      : layout_(std::move(given)),
        keys_(layout_.causal_offset ? std::min(*layout_.causal_offset, layout_.keys - 1) + 1
                                    : layout_.keys),
        group_(std::ssize(layout_.query.heads) / std::ssize(layout_.key.heads)),
        room_(round_up(keys_, 16) + tiles_.packed_size(keys_together, edge())) {}

  std::size_t scratch_bytes(int threads) const { return threads * room_ * sizeof(T); }

  void operator()(const Buffers& buffers) const {
    parallel_tasks(std::ssize(layout_.query.heads), [&](std::int64_t head, int worker) {
      T* const weights = reinterpret_cast<T*>(buffers.scratch) + worker * room_;
      T* const y = buffers.output<T>() + layout_.result.heads[head];
      if (weigh(buffers, head, weights)) return combine(buffers, head, weights, y);
      std::fill_n(y, layout_.value_features, T{0});
    });
  }

 private:
  static constexpr std::int64_t keys_together = 256;

  // The values' columns beyond their whole panels.
  std::int64_t edge() const { return layout_.value_features % tiles_.panel_width; }

  // False if the query is blind.
  bool weigh(const Buffers& buffers, std::int64_t head, T* weights) const {
    const auto start = [&](std::size_t input, const HeadLayout& own, std::int64_t index) {
      return own.heads.empty() ? nullptr : buffers.input<T>(input) + own.heads[index];
    };
    dots_(start(0, layout_.query, head), {start(1, layout_.key, head / group_), 1, layout_.key.row},
          layout_.features, keys_, nullptr, weights);
    const T* const bias = start(3, layout_.bias, head);
    const T* const visible = start(4, layout_.visible, head);
    const auto scale = static_cast<T>(layout_.scale), fill = static_cast<T>(layout_.fill);
    bool sees_any = false;
    for (std::int64_t key = 0; key < keys_; ++key) {
      const bool sees = visible == nullptr || visible[key * layout_.visible.column] != 0;
      const T score = sees ? weights[key] * scale : fill;
      weights[key] = bias != nullptr ? score + bias[key * layout_.bias.column] : score;
      sees_any |= sees;
    }
    if (!sees_any && layout_.clearing == Clearing::blind) return false;
    constexpr T one = 1;
    softmax_.softmax(weights, weights, 1, keys_, &one, 0);
    if (layout_.clearing == Clearing::nan && std::isnan(weights[0]))
      std::fill_n(weights, keys_, T{0});
    // These change no sum of weights, and their products would soon be subnormal, which is slow.
    for (T& weight : std::span(weights, keys_)) weight = weight < T{0x1p-80} ? 0 : weight;
    return true;
  }

  void combine(const Buffers& buffers, std::int64_t head, T* weights, T* y) const {
    const std::int64_t stride = layout_.value.row, whole = layout_.value_features - edge();
    T* const panel = weights + round_up(keys_, 16);
    for (std::int64_t first = 0; first < keys_; first += keys_together) {
      const std::int64_t depth = std::min(keys_together, keys_ - first);
      const T* const v = buffers.input<T>(2) + layout_.value.heads[head / group_] + first * stride;
      const auto add = [&](Panels<T> b, std::int64_t columns, T* c) {
        tiles_.multiply({.rows = 1,
                         .columns = columns,
                         .depth = depth,
                         .a = {weights + first, 0},
                         .b = b,
                         .c = c,
                         .addend = first > 0 ? c : nullptr});
      };
      if (whole > 0) add({v, stride, tiles_.panel_width}, whole, y);
      if (edge() == 0) continue;
      tiles_.pack({v + whole, stride}, depth, edge(), panel);
      add(tiles_.packed(panel, depth), edge(), y + whole);
    }
  }

  AttentionLayout layout_;
  TileRoutines<T> tiles_ = tile_routines<T>();
  DotProducts<T> dots_ = dot_products<T>();
  SoftmaxRoutines<T> softmax_ = softmax_routines<T>();
  std::int64_t keys_, group_, room_;
};

}  // namespace

bool suits_one_query_kernel(const AttentionLayout& layout) {
  return layout.queries == 1 && !layout.dropout && layout.causal_offset.value_or(0) >= 0 &&
         layout.query.column == 1 && layout.key.column == 1 && layout.value.column == 1;
}

ScratchKernel one_query_kernel(DType dtype, AttentionLayout layout, int threads) {
  return dispatch_floating(dtype, [&]<class T>() -> ScratchKernel {
    OneQuery<T> kernel(std::move(layout));
    const std::size_t bytes = kernel.scratch_bytes(threads);
    return {std::move(kernel), bytes};
  });
}

}  // namespace pullback::kernels
