#include "kernels/image/resample.hpp"

#include <algorithm>
#include <span>

#include "core/checked.hpp"
#include "core/dispatch.hpp"

namespace pullback::kernels {
namespace {

// One map over a tensor of `around`, with all taps in one array.
template <class T>
class ResamplingPass {
 public:
  ResamplingPass(const Resampling& map, const AroundAxis& around, double fill)
      : around_(around), fill_(convert<T>(fill)) {
    for (const std::vector<WeightedTap>& taps : map.taps) {
      for (const WeightedTap& tap : taps) {
        taps_.push_back({tap.index * around.inner, static_cast<T>(tap.weight)});
      }
      starts_.push_back(taps_.size());
    }
  }

  std::int64_t result_size() const { return around_.outer * outputs() * around_.inner; }

  void run(const T* x, T* y) const {
    const std::int64_t inner = around_.inner;
    const std::int64_t cost =
        inner * (1 + std::ssize(taps_) / std::max<std::int64_t>(outputs(), 1));
    parallel_for(around_.outer * outputs(), cost, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end;) {
        const T* plane = x + row / outputs() * around_.extent * inner;
        const std::int64_t first = row % outputs();
        const std::int64_t last = std::min(outputs(), first + end - row);
        // With a literal 1, the loops over a row compile to nothing.
        if (inner == 1) {
          for (std::int64_t o = first; o < last; ++o) combine(o, plane, y + row++, 1);
        } else {
          for (std::int64_t o = first; o < last; ++o) combine(o, plane, y + row++ * inner, inner);
        }
      }
    });
  }

 private:
  struct Tap {
    std::int64_t offset;
    T weight;
  };

  std::int64_t outputs() const { return std::ssize(starts_) - 1; }

  void combine(std::int64_t output, const T* plane, T* __restrict y, std::int64_t count) const {
    const std::span taps(taps_.data() + starts_[output], taps_.data() + starts_[output + 1]);
    if (taps.empty()) {
      std::fill_n(y, count, fill_);
      return;
    }
    const Tap first = taps.front();
    for (std::int64_t i = 0; i < count; ++i) {
      y[i] = static_cast<T>(first.weight * plane[first.offset + i]);
    }
    if constexpr (std::is_floating_point_v<T>) {
      for (const Tap tap : taps.subspan(1)) {
        for (std::int64_t i = 0; i < count; ++i) y[i] += tap.weight * plane[tap.offset + i];
      }
    }
  }

  AroundAxis around_;
  T fill_;
  std::vector<Tap> taps_;
  std::vector<std::size_t> starts_ = {0};
};

// Shrinks before it grows, and leaves the inner axes, whose rows are short, the least data.
void order_by_cost(std::vector<Resampling>& maps) {
  std::ranges::sort(maps, {}, [](const Resampling& map) {
    const bool grows = std::ssize(map.taps) > map.input;
    return std::pair(grows, grows ? -map.axis : map.axis);
  });
}

template <class T>
ScratchKernel typed_resample_kernel(Ints shape, std::span<const Resampling> maps, double fill) {
  std::vector<ResamplingPass<T>> passes;
  std::int64_t intermediate = 0;
  for (const Resampling& map : maps) {
    if (!passes.empty()) intermediate += passes.back().result_size();
    const auto axis = shape.begin() + map.axis;
    passes.emplace_back(map,
                        AroundAxis{checked_product({shape.begin(), axis}), *axis,
                                   checked_product({axis + 1, shape.end()})},
                        fill);
    *axis = std::ssize(map.taps);
  }
  return {[passes](const Buffers& buffers) {
            const T* source = buffers.input<T>();
            T* scratch = reinterpret_cast<T*>(buffers.scratch);
            for (const ResamplingPass<T>& pass : std::span(passes).first(passes.size() - 1)) {
              pass.run(source, scratch);
              source = scratch;
              scratch += pass.result_size();
            }
            passes.back().run(source, buffers.output<T>());
          },
          static_cast<std::size_t>(intermediate) * sizeof(T)};
}

template <class T>
void blend_point(const BlendShape& shape, const Buffers& buffers, std::int64_t point) {
  T* __restrict y = buffers.output<T>() + point * shape.columns;
  std::fill_n(y, shape.columns, T{0});
  for (std::int64_t tap = point * shape.taps; tap < (point + 1) * shape.taps; ++tap) {
    const std::int64_t index = buffers.input<std::int64_t>(1)[tap];
    if (index < 0) continue;
    if (index >= shape.rows) {
      fail("indices[{}, {}] is {}, but the table has {} rows.", point, tap % shape.taps, index,
           shape.rows);
    }
    const T* row = buffers.input<T>(0) + index * shape.columns;
    const T weight = buffers.input<T>(2)[tap];
    for (std::int64_t i = 0; i < shape.columns; ++i) y[i] += weight * row[i];
  }
}

}  // namespace

Resampling transposed(const Resampling& map) {
  Resampling result{map.axis, std::ssize(map.taps), {}};
  result.taps.resize(map.input);
  for (std::int64_t o = 0; o < result.input; ++o) {
    for (const WeightedTap& tap : map.taps[o]) result.taps[tap.index].push_back({o, tap.weight});
  }
  return result;
}

ScratchKernel resample_kernel(DType dtype, Ints shape, std::vector<Resampling> maps, double fill) {
  order_by_cost(maps);
  return dispatch_numeric(
      dtype, [&]<class T>() { return typed_resample_kernel<T>(std::move(shape), maps, fill); });
}

Kernel blend_rows_kernel(DType dtype, const BlendShape& shape) {
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    return [shape](const Buffers& buffers) {
      parallel_for(shape.points, shape.taps * shape.columns, [&](auto begin, auto end) {
        for (std::int64_t point = begin; point < end; ++point)
          blend_point<T>(shape, buffers, point);
      });
    };
  });
}

}  // namespace pullback::kernels
