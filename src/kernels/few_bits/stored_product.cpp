#include "kernels/few_bits/stored_product.hpp"

#include <utility>

#include "kernels/gemm/dots.hpp"
#include "kernels/gemm/gemm.hpp"

namespace pullback::kernels {
namespace {

// With few rows of a, each row of w is read once, and meets them as a dot product.
class StoredDots {
 public:
  StoredDots(const StoredProduct& product, Epilogue epilogue)
      : p_(product),
        epilogue_(std::move(epilogue)),
        is_direct_(format_.dots != nullptr && p_.w.block % format_.unit == 0 &&
                   p_.w.columns % p_.w.block == 0),
        room_(round_up((is_direct_ ? 2 * p_.rows : together) * p_.w.columns, 16)),
        tasks_(partition(p_.stored_rows,
                         round_up(divide_up(task_elements, p_.w.columns), 2 * together),
                         2 * together)) {}

  std::size_t scratch_bytes(int threads) const {
    return (is_direct_ ? 1 : threads) * room_ * sizeof(float);
  }

  void operator()(const Buffers& buffers) const {
    const StoredMatrix w{p_.w, buffers.inputs[1], buffers.input<float>(3), buffers.inputs[4]};
    const std::int64_t depth = w.columns;
    const auto* const a = buffers.input<float>();
    auto* const scratch = reinterpret_cast<float*>(buffers.scratch);
    for (std::int64_t m = 0; is_direct_ && m < p_.rows; ++m)
      format_.arrange(w, a + m * depth, scratch + 2 * m * depth);
    parallel_tasks(tasks_.parts, [&](std::int64_t task, int worker) {
      const Range own = tasks_[task];
      float* const y = buffers.output<float>() + own.begin;
      for (std::int64_t first = 0; !is_direct_ && first < own.size; first += together) {
        float* const wide = scratch + worker * room_;
        const std::int64_t count = std::min(together, own.size - first);
        format_.widen(w, {own.begin + first, count}, {0, depth}, wide, depth);
        for (std::int64_t m = 0; m < p_.rows; ++m)
          dots_(a + m * depth, {wide, 1, depth}, depth, count, nullptr,
                y + m * p_.stored_rows + first);
      }
      for (std::int64_t m = 0; m < p_.rows; ++m) {
        float* const row = y + m * p_.stored_rows;
        if (is_direct_) format_.dots(w, own, scratch + 2 * m * depth, row);
        for (std::int64_t n = 0; buffers.inputs[2] != nullptr && n < own.size; ++n)
          row[n] += buffers.input<float>(2)[own.begin + n];
        epilogue_(row, own.size);
      }
    });
  }

 private:
  static constexpr std::int64_t together = 8, task_elements = 1 << 16;

  StoredProduct p_;
  Epilogue epilogue_;
  FormatRoutines format_ = format_routines(p_.w.format);
  DotProducts<float> dots_ = dot_products<float>();
  bool is_direct_;
  std::int64_t room_;
  Partition tasks_;
};

}  // namespace

ScratchKernel stored_product_kernel(const StoredProduct& product, Epilogue epilogue, int threads) {
  constexpr std::int64_t few_rows = 4;
  const auto& [w, rows, stored_rows, transposes] = product;
  if (transposes && rows <= few_rows) {
    StoredDots dots(product, std::move(epilogue));
    const std::size_t bytes = dots.scratch_bytes(threads);
    return {std::move(dots), bytes};
  }
  const std::int64_t depth = transposes ? w.columns : stored_rows;
  const std::int64_t columns = transposes ? stored_rows : w.columns;
  return gemm_kernel(float32,
                     {.a = {{0}, strided_offsets(rows, depth), strided_offsets(depth, 1)},
                      .b = {.batch = {0}},
                      .c = {{0}, strided_offsets(rows, columns), strided_offsets(columns, 1)},
                      .bias = {.batch = {0}, .columns = strided_offsets(columns, 1)},
                      .stored_b = StoredOperand{w, transposes}},
                     std::move(epilogue), threads);
}

}  // namespace pullback::kernels
