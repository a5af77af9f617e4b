#include "kernels/attention/attention.hpp"

#include <algorithm>
#include <utility>

#include "core/dispatch.hpp"
#include "core/philox.hpp"
#include "kernels/attention/one_query.hpp"
#include "kernels/attention/weights.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/random/fractions.hpp"

namespace pullback::kernels {
namespace {

using std::int64_t;

// A multiple of every target's panel width.
constexpr int64_t query_block = 64;
// The most keys that one chain of multiply-adds sums over.
constexpr int64_t key_block = 256;

template <class T>
MatrixView<T> matrix_of(T* data, const HeadLayout& layout, int64_t head, int64_t row = 0) {
  return {data + layout.heads[head] + row * layout.row, layout.row, layout.column};
}

template <class T>
MatrixView<T> flipped(MatrixView<T> matrix) {
  return {matrix.data, matrix.columns, matrix.rows};
}

// The steps that both directions share. Each worker has scratch memory of its own, whose regions
// are known by their offsets.
template <class T>
class AttentionSteps {
 protected:
  enum Input : std::uint8_t { query, key, value, bias, visible, result_gradient, random_key };

  // What a task works with.
  struct Context {
    const Buffers& buffers;
    T* scratch;
  };

  explicit AttentionSteps(AttentionLayout given)
      : layout_(std::move(given)),
        group_(std::ssize(layout_.query.heads) / std::ssize(layout_.key.heads)),
        block_(round_up(std::min(layout_.queries, query_block), tiles_.panel_width)),
        // An odd number of panels spreads a column over all sets of the cache.
        stride_((block_ / tiles_.panel_width | 1) * tiles_.panel_width),
        panels_(reserve(std::max(tiles_.packed_size(block_, widest()), block_ * widest()))),
        scores_(reserve(layout_.keys * stride_)),
        cleared_(reserve(block_)),
        bias_(reserve(is_per_query(layout_.bias) ? layout_.keys * block_ : 0)),
        visible_(reserve(is_per_query(layout_.visible) ? layout_.keys * block_ : 0)),
        draws_(reserve(layout_.dropout ? layout_.keys * (block_ + 1) : 0)),
        factors_(reserve(layout_.dropout ? layout_.keys * block_ : 0)) {}

  int64_t reserve(int64_t elements) { return std::exchange(room_, room_ + round_up(elements, 16)); }

  std::size_t scratch_bytes(int threads) const { return room_ * threads * sizeof(T); }

  Context context(const Buffers& buffers, int worker) const {
    return {buffers, reinterpret_cast<T*>(buffers.scratch) + worker * room_};
  }

  static MatrixView<const T> input(const Context& in, Input which, const HeadLayout& layout,
                                   int64_t head, int64_t row = 0) {
    return matrix_of(in.buffers.template input<T>(which), layout, head, row);
  }

  // The keys that the queries before `end` can see, and at least one.
  int64_t keys_before(int64_t end) const {
    return std::clamp<int64_t>(end + last_key(), 1, layout_.keys);
  }

  Panels<T> packed(MatrixView<const T> b, int64_t depth, int64_t columns, T* target) const {
    tiles_.pack(b, depth, columns, target);
    return tiles_.packed(target, depth);
  }

  // target[key, query] = the product of a's row for that key and b's row for that query.
  void multiply_rows(const Context& in, const ScoreBlock<T>& block, MatrixView<const T> a,
                     MatrixView<const T> b, int64_t depth, T* target) const {
    tiles_.multiply({.rows = block.keys,
                     .columns = round_up(block.queries, routines_.lanes),
                     .depth = depth,
                     .a = a,
                     .b = packed(flipped(b), depth, block.queries, in.scratch + panels_),
                     .c = target,
                     .c_rows = stride_});
  }

  // The weights of a head's block of queries from `first` on.
  ScoreBlock<T> weights(const Context& in, int64_t head, int64_t first, int64_t end,
                        T* shares = nullptr) const {
    const int64_t count = std::min(query_block, end - first);
    ScoreBlock<T> block{.scores = in.scratch + scores_,
                        .stride = stride_,
                        .keys = keys_before(first + count),
                        .queries = count,
                        .scale = static_cast<T>(layout_.scale),
                        .fill = static_cast<T>(layout_.fill),
                        .last_key = last_key() + first,
                        .clearing = layout_.clearing,
                        .cleared = in.scratch + cleared_,
                        .shares = shares};
    const auto mask = [&](Input which, const HeadLayout& layout, T* target) -> MaskBlock<T> {
      if (layout.heads.empty()) return {};
      const MatrixView<const T> part = input(in, which, layout, head, first);
      if (!is_per_query(layout)) return {part.data, layout.column};
      tiles_.pack(flipped(part), block.keys, count, target);
      return {target, tiles_.panel_width, true};
    };
    block.bias = mask(bias, layout_.bias, in.scratch + bias_);
    block.visible = mask(visible, layout_.visible, in.scratch + visible_);
    multiply_rows(in, block, input(in, key, layout_.key, head / group_),
                  input(in, query, layout_.query, head, first), layout_.features, block.scores);
    routines_.weigh(block);
    return block;
  }

  // The factors of the dropout for that block.
  const T* draw_factors(const Context& in, const ScoreBlock<T>& block, int64_t head,
                        int64_t first) const {
    const auto [rate, gain, stream] = *layout_.dropout;
    const std::uint64_t seed =
        key_of_stream(in.buffers.template input<std::uint64_t>(random_key), stream);
    T* const rows = in.scratch + draws_;
    auto* const numbers = reinterpret_cast<float*>(rows + block_ * layout_.keys);
    for (int64_t row = 0; row < block.queries; ++row) {
      fractions_(seed, (head * layout_.queries + first + row) * layout_.keys, block.keys, numbers);
      routines_.make_factors(numbers, block.keys, rate, static_cast<T>(gain),
                             rows + row * layout_.keys);
    }
    tiles_.pack({rows, 1, layout_.keys}, block.keys, block.queries, in.scratch + factors_);
    return in.scratch + factors_;
  }

  // Each query's row of the target = the sum over the keys of factors[key, query] times b's row.
  void combine_keys(const ScoreBlock<T>& block, const T* factors, Panels<T> b, int64_t columns,
                    MatrixView<T> target) const {
    for (int64_t first = 0; first < block.keys; first += key_block) {
      tiles_.multiply({.rows = block.queries,
                       .columns = columns,
                       .depth = std::min(key_block, block.keys - first),
                       .a = {factors + first * stride_, 1, stride_},
                       .b = {b.data + first * b.row_stride, b.row_stride, b.panel_stride},
                       .c = target.data,
                       .c_rows = target.rows,
                       .addend = first > 0 ? target.data : nullptr});
    }
  }

  // Whether nothing, not even 0 times NaN, passes between the values and that query's result.
  static bool is_blind(const ScoreBlock<T>& block, int64_t row) {
    return block.clearing == Clearing::blind && block.cleared[row] != 0;
  }

  AttentionLayout layout_;
  TileRoutines<T> tiles_ = tile_routines<T>();
  WeightRoutines<T> routines_ = weight_routines<T>();
  Fractions fractions_ = uniform_fractions();
  int64_t room_ = 0;
  int64_t group_, block_, stride_;
  int64_t panels_, scores_, cleared_, bias_, visible_, draws_, factors_;

 private:
  static bool is_per_query(const HeadLayout& mask) { return mask.row != 0; }
  int64_t widest() const { return std::max(layout_.features, layout_.value_features); }
  int64_t last_key() const {
    return std::clamp(layout_.causal_offset.value_or(layout_.keys), -layout_.queries, layout_.keys);
  }
};

// A task is a run of one head's queries.
template <class T>
class AttentionForward : AttentionSteps<T> {
  using Base = AttentionSteps<T>;
  using Base::layout_;
  using Base::tiles_;

 public:
  explicit AttentionForward(AttentionLayout given)
      : Base(std::move(given)),
        runs_(partition(layout_.queries, run_length(), query_block)),
        // A copy pays only if several strips of queries read it.
        in_place_(layout_.queries <= tiles_.tile_rows && layout_.value.column == 1 &&
                  layout_.value_features % tiles_.panel_width == 0),
        values_(this->reserve(
            in_place_ ? 0 : tiles_.packed_size(layout_.keys, layout_.value_features))),
        shares_(this->reserve(this->block_)) {}

  using Base::scratch_bytes;

  void operator()(const Buffers& buffers) const {
    parallel_tasks(std::ssize(layout_.query.heads) * runs_.parts, [&](int64_t task, int worker) {
      attend(this->context(buffers, worker), task / runs_.parts, runs_[task % runs_.parts]);
    });
  }

 private:
  // Long runs share one packed copy of the values, but there should be several tasks.
  int64_t run_length() const {
    const int64_t blocks = std::ssize(layout_.query.heads) * layout_.queries / query_block;
    return std::clamp<int64_t>(blocks / 8, 1, 4) * query_block;
  }

  void attend(const typename Base::Context& in, int64_t head, Range run) const {
    const int64_t end = run.begin + run.size;
    const int64_t columns = layout_.value_features;
    const MatrixView<const T> v = Base::input(in, Base::value, layout_.value, head / this->group_);
    const Panels<T> values =
        in_place_ ? Panels<T>{v.data, layout_.value.row, tiles_.panel_width}
                  : this->packed(v, this->keys_before(end), columns, in.scratch + values_);
    for (int64_t first = run.begin; first < end; first += query_block) {
      const ScoreBlock<T> block = this->weights(in, head, first, end, in.scratch + shares_);
      if (layout_.dropout) {
        const T* const factors = this->draw_factors(in, block, head, first);
        this->routines_.apply_factors(block, block.scores, factors, block.scores);
      }
      const MatrixView<T> y =
          matrix_of(in.buffers.template output<T>(), layout_.result, head, first);
      this->combine_keys(block, block.scores, values, columns, y);
      for (int64_t row = 0; row < block.queries; ++row) {
        this->routines_.scale(y.data + y.rows[row], columns, block.shares[row]);
        if (Base::is_blind(block, row)) std::fill_n(y.data + y.rows[row], columns, T{0});
      }
    }
  }

  Partition runs_;
  bool in_place_;
  int64_t values_, shares_;
};

// A task is one head of key and value, whose gradients it sums over the queries in their order.
template <class T>
class AttentionBackward : AttentionSteps<T> {
  using Base = AttentionSteps<T>;
  using Base::layout_;
  using Base::tiles_;

 public:
  AttentionBackward(AttentionLayout given, AttentionGradients gradients)
      : Base(std::move(given)),
        gradients_(std::move(gradients)),
        keys_(this->reserve(tiles_.packed_size(layout_.keys, layout_.features))),
        score_gradient_(this->reserve(layout_.keys * this->stride_)) {}

  using Base::scratch_bytes;

  void operator()(const Buffers& buffers) const {
    parallel_tasks(std::ssize(layout_.key.heads), [&](int64_t shared, int worker) {
      pull_back(this->context(buffers, worker), shared);
    });
  }

 private:
  // The gradient of a head's keys or values.
  struct Total {
    MatrixView<T> matrix;
    int64_t columns;
    bool is_started = false;
  };

  // Adds to each key's row the sum over the queries of factors[key, query] times b's row.
  void add_queries(const ScoreBlock<T>& block, const T* factors, MatrixView<const T> b, T* panels,
                   Total& total) const {
    const Panels<T> rows = this->packed(b, block.queries, total.columns, panels);
    const int64_t width = tiles_.panel_width;
    for (int64_t row = 0; row < block.queries; ++row) {
      if (!Base::is_blind(block, row)) continue;
      for (int64_t column = 0; column < total.columns; column += width)
        std::fill_n(panels + column * block.queries + row * width, width, T{0});
    }
    const MatrixView<T> c = total.matrix;
    tiles_.multiply({.rows = block.keys,
                     .columns = total.columns,
                     .depth = block.queries,
                     .a = {factors, this->stride_},
                     .b = rows,
                     .c = c.data,
                     .c_rows = c.rows,
                     .addend = total.is_started ? c.data : nullptr});
    if (std::exchange(total.is_started, true)) return;
    for (int64_t row = block.keys; row < layout_.keys; ++row)
      std::fill_n(c.data + c.rows[row], total.columns, T{0});
  }

  void pull_back(const typename Base::Context& in, int64_t shared) const {
    const auto output = [&](std::size_t index) {
      return in.buffers.template output<T>(gradients_.together ? 0 : index);
    };
    Total dk{matrix_of(output(1), gradients_.key, shared), layout_.features};
    Total dv{matrix_of(output(2), gradients_.value, shared), layout_.value_features};
    const MatrixView<const T> v = Base::input(in, Base::value, layout_.value, shared);
    const Panels<T> keys = this->packed(Base::input(in, Base::key, layout_.key, shared),
                                        layout_.keys, dk.columns, in.scratch + keys_);
    T* const ds = in.scratch + score_gradient_;
    T* const panels = in.scratch + this->panels_;
    for (int64_t head = shared * this->group_; head < (shared + 1) * this->group_; ++head) {
      for (int64_t first = 0; first < layout_.queries; first += query_block) {
        const ScoreBlock<T> block = this->weights(in, head, first, layout_.queries);
        const auto dy = Base::input(in, Base::result_gradient, layout_.result, head, first);
        const T* const factors =
            layout_.dropout ? this->draw_factors(in, block, head, first) : nullptr;
        if (factors) this->routines_.apply_factors(block, block.scores, factors, ds);
        add_queries(block, factors ? ds : block.scores, dy, panels, dv);
        this->multiply_rows(in, block, v, dy, dv.columns, ds);
        if (factors) this->routines_.apply_factors(block, ds, factors, ds);
        this->routines_.pull_back(block, ds);
        add_queries(block, ds, Base::input(in, Base::query, layout_.query, head, first), panels,
                    dk);
        this->combine_keys(block, ds, keys, dk.columns,
                           matrix_of(output(0), gradients_.query, head, first));
      }
    }
  }

  AttentionGradients gradients_;
  int64_t keys_, score_gradient_;
};

}  // namespace

ScratchKernel attention_kernel(DType dtype, AttentionLayout layout, int threads) {
  if (suits_one_query_kernel(layout)) return one_query_kernel(dtype, std::move(layout), threads);
  return dispatch_floating(dtype, [&]<class T>() -> ScratchKernel {
    const AttentionForward<T> forward(std::move(layout));
    return {forward, forward.scratch_bytes(threads)};
  });
}

ScratchKernel attention_backward_kernel(DType dtype, AttentionLayout layout,
                                        AttentionGradients gradients, int threads) {
  return dispatch_floating(dtype, [&]<class T>() -> ScratchKernel {
    const AttentionBackward<T> backward(std::move(layout), std::move(gradients));
    return {backward, backward.scratch_bytes(threads)};
  });
}

}  // namespace pullback::kernels
