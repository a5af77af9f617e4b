#include "kernels/movement/strided_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>

#include "core/checked.hpp"
#include "core/dispatch.hpp"
#include "kernels/movement/fill.hpp"
#include "kernels/movement/transpose.hpp"
#include "kernels/simd/streaming.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {
namespace {

void copy_adjacent_columns(const std::byte* source, std::byte* target, CopyAxis rows,
                           CopyAxis columns) {
  for (std::int64_t row = 0; row < rows.extent; ++row) {
    std::memcpy(target + row * rows.target, source + row * rows.source,
                columns.extent * columns.target);
  }
}

template <std::int64_t size>
void copy_each_element(const std::byte* source, std::byte* target, CopyAxis rows,
                       CopyAxis columns) {
  if (columns.extent < 8 && rows.extent > columns.extent) std::swap(rows, columns);
  for (std::int64_t row = 0; row < rows.extent; ++row) {
    const std::byte* from = source + row * rows.source;
    std::byte* to = target + row * rows.target;
#pragma GCC unroll 4
    for (std::int64_t column = 0; column < columns.extent; ++column) {
      std::memcpy(to + column * columns.target, from + column * columns.source, size);
    }
  }
}

// For rows of at least a chunk. The last chunk overlaps the one before it, in place of a tail.
template <std::int64_t size>
void fill_adjacent_columns(const std::byte* source, std::byte* target, CopyAxis rows,
                           CopyAxis columns) {
  const std::int64_t before_last = columns.extent - fill_chunk / size;
  for (std::int64_t row = 0; row < rows.extent; ++row) {
    const std::byte* element = source + row * rows.source;
    std::byte* to = target + row * rows.target;
    fill_whole_chunks<size>(element, to, before_last);
    fill_whole_chunks<size>(element, to + before_last * size, 1);
  }
}

template <std::int64_t size>
void copy_planes(const std::byte* source, std::byte* target, std::span<const CopyAxis> outer,
                 CopyAxis rows, CopyAxis columns) {
  if (!outer.empty()) {
    const CopyAxis axis = outer.front();
    for (std::int64_t i = 0; i < axis.extent; ++i) {
      copy_planes<size>(source + i * axis.source, target + i * axis.target, outer.subspan(1), rows,
                        columns);
    }
    return;
  }
  const bool is_run = columns.target == size && columns.extent >= 8;
  if (is_run && columns.source == size) {
    copy_adjacent_columns(source, target, rows, columns);
  } else if (is_run && columns.source == 0 && columns.extent * size >= fill_chunk) {
    fill_adjacent_columns<size>(source, target, rows, columns);
  } else {
    copy_each_element<size>(source, target, rows, columns);
  }
}

template <std::int64_t size>
void copy_box(const std::byte* source, std::byte* target, std::span<CopyAxis> axes) {
  std::size_t last = 0;
  for (CopyAxis axis : axes.subspan(1)) {
    const bool continues = axes[last].source == axis.extent * axis.source &&
                           axes[last].target == axis.extent * axis.target;
    if (continues) axis.extent *= axes[last].extent;
    axes[continues ? last : ++last] = axis;
  }
  if (last == 0) return copy_planes<size>(source, target, {}, {1, 0, 0}, axes[0]);
  // The longest of the others joins the innermost axis in a plane.
  const std::span others = axes.first(last);
  std::iter_swap(others.begin(), std::ranges::max_element(others, {}, &CopyAxis::extent));
  copy_planes<size>(source, target, others.subspan(1), others[0], axes[last]);
}

// The fewest axes that make the same copy, in the order of the target's memory; at least two.
std::vector<CopyAxis> collapse_copy_axes(std::vector<CopyAxis> axes) {
  std::ranges::sort(axes, std::greater(), &CopyAxis::target);
  std::vector<CopyAxis> collapsed;
  for (CopyAxis axis : axes) {
    if (!collapsed.empty() && collapsed.back().source == axis.extent * axis.source &&
        collapsed.back().target == axis.extent * axis.target) {
      axis.extent *= collapsed.back().extent;
      collapsed.pop_back();
    }
    collapsed.push_back(axis);
  }
  while (collapsed.size() < 2) collapsed.insert(collapsed.begin(), {1, 0, 0});
  return collapsed;
}

// An axis cut into pieces of `step` elements. The last takes the remainder too, so no piece is
// shorter than a loop needs.
struct CopyPieces {
  CopyPieces() = default;
  CopyPieces(CopyAxis whole, std::int64_t length)
      : axis(whole),
        step(std::clamp<std::int64_t>(length, 1, whole.extent)),
        count(whole.extent / step) {}

  // Moves the pointers to the piece that `index` ends in, and takes that digit off `index`.
  CopyAxis enter(std::int64_t& index, const std::byte*& source, std::byte*& target) const {
    const std::int64_t piece = index % count;
    index /= count;
    source += piece * step * axis.source;
    target += piece * step * axis.target;
    return {piece + 1 < count ? step : axis.extent - piece * step, axis.source, axis.target};
  }

  CopyAxis axis;
  std::int64_t step, count;
};

// Copies pieces of the plane of the two innermost axes, for each index of the others.
class PlannedCopy {
 public:
  PlannedCopy(std::span<const std::int64_t> shape, const View& source, const View& target,
              std::int64_t size)
      : source_offset_(source.offset * size), target_offset_(target.offset * size) {
    std::vector<CopyAxis> axes;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      // The stride of a single element may be anything, such as a slice's step of INT64_MAX.
      if (shape[i] == 1) continue;
      axes.push_back(
          walk_target_forwards({shape[i], source.strides[i] * size, target.strides[i] * size}));
    }
    axes = collapse_copy_axes(std::move(axes));
    const CopyAxis columns = axes.back();
    axes.pop_back();

    // The axis along which the source is contiguous joins the plane, so that both sides use whole
    // cache lines.
    const auto contiguous = std::ranges::find(axes, size, &CopyAxis::source);
    const bool transposes = contiguous != axes.end() && std::abs(columns.source) > size;
    if (transposes) std::rotate(contiguous, contiguous + 1, axes.end());
    const CopyAxis rows = axes.back();
    axes.pop_back();

    // A transposed piece is a band along the longer axis; any other has whole rows if they fit.
    constexpr std::int64_t piece_size = 1 << 15;
    if (transposes && rows.extent <= columns.extent) {
      rows_ = {rows, transpose_band};
      columns_ = {columns, piece_size / rows_.step};
    } else {
      columns_ = {columns, transposes ? transpose_band : piece_size};
      rows_ = {rows, piece_size / columns_.step};
    }
    const std::int64_t bytes = size * checked_product(shape);
    copy_ = choose_loop(rows, columns, size, outgrows_cache(2 * bytes));
    pieces_ = rows_.count * columns_.count;
    std::ranges::reverse(axes);
    for (const CopyAxis& axis : axes) {
      outer_.emplace_back(axis, 1);
      pieces_ *= axis.extent;
    }
  }

  void operator()(const void* source, void* target) const {
    parallel_for(pieces_, rows_.step * columns_.step, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t piece = begin; piece < end; ++piece) {
        const std::byte* from = static_cast<const std::byte*>(source) + source_offset_;
        std::byte* to = static_cast<std::byte*>(target) + target_offset_;
        std::int64_t index = piece;
        const CopyAxis columns = columns_.enter(index, from, to);
        const CopyAxis rows = rows_.enter(index, from, to);
        for (const CopyPieces& axis : outer_) axis.enter(index, from, to);
        copy_(from, to, rows, columns);
      }
    });
  }

 private:
  CopyAxis walk_target_forwards(CopyAxis axis) {
    if (axis.target >= 0) return axis;
    source_offset_ += (axis.extent - 1) * axis.source;
    target_offset_ += (axis.extent - 1) * axis.target;
    return {axis.extent, -axis.source, -axis.target};
  }

  static PlaneCopy choose_loop(CopyAxis rows, CopyAxis columns, std::int64_t size, bool streams) {
    return dispatch_size(size, [&]<class Word>() -> PlaneCopy {
      if (columns.target != size) return copy_each_element<sizeof(Word)>;
      if (columns.extent * size >= fill_chunk) {
        if (columns.source == size) return copy_adjacent_columns;
        if (columns.source == 0) return fill_adjacent_columns<sizeof(Word)>;
      }
      const Transposer transposer = simd_transposer(size);
      const bool fits =
          transposer.side > 1 && std::min(rows.extent, columns.extent) >= transposer.side;
      if (rows.source != size || !fits) return copy_each_element<sizeof(Word)>;
      return streams ? transposer.stream : transposer.copy;
    });
  }

  std::int64_t source_offset_, target_offset_;
  CopyPieces columns_, rows_;
  // Innermost first.
  std::vector<CopyPieces> outer_;
  std::int64_t pieces_;
  PlaneCopy copy_;
};

}  // namespace

View dense_view(std::span<const std::int64_t> shape) {
  View view{.strides = std::vector<std::int64_t>(shape.size(), 1)};
  for (std::size_t i = shape.size(); i > 1; --i) {
    view.strides[i - 2] = view.strides[i - 1] * shape[i - 1];
  }
  return view;
}

BoxCopy box_copy(std::size_t element_size) {
  return dispatch_size(element_size, []<class Word>() { return &copy_box<sizeof(Word)>; });
}

Copy strided_copy(std::span<const std::int64_t> shape, const View& source, const View& target,
                  std::size_t element_size) {
  if (std::ranges::count(shape, 0) > 0) return [](const void* /*source*/, void* /*target*/) {};
  return PlannedCopy(shape, source, target, static_cast<std::int64_t>(element_size));
}

}  // namespace pullback::kernels
