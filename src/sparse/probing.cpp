#include "sparse/probing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace pullback::sparse {
namespace {

// From 1 to 2, and unrelated, so that weights of both signs do not cancel.
double probe_value(std::int64_t element) {
  return 1.5 + 0.5 * std::sin(std::numbers::phi * static_cast<double>(element + 1));
}

// From the blocks that each result reads to their halves, of `size` elements.
Pattern refined(const Pattern& blocks, std::int64_t size, Tensor& input,
                const std::function<Tensor(const Tensor&)>& apply) {
  const Colouring colouring = colour_columns(blocks);
  // For each element of the pattern, whether its first and its second half are read.
  std::vector<bool> is_read(2 * blocks.columns.size());
  for (std::int64_t colour = 0; colour < colouring.count; ++colour) {
    for (const std::int64_t half : {0, 1}) {
      const std::span<double> values = input.mutable_values<double>();
      for (std::int64_t i = 0; i < input.size(); ++i)
        values[i] =
            colouring.colours[i / size / 2] == colour && i / size % 2 == half ? probe_value(i) : 0;
      const Tensor output = apply(input);
      const std::span<const double> results = output.values<double>();
      for (std::int64_t i = 0; i < blocks.height(); ++i) {
        for (std::int64_t k = blocks.starts[i]; results[i] != 0 && k < blocks.starts[i + 1]; ++k) {
          if (colouring.colours[blocks.columns[k]] == colour) is_read[2 * k + half] = true;
        }
      }
    }
  }
  Pattern halves{2 * blocks.width};
  for (std::int64_t i = 0; i < blocks.height(); ++i, halves.end_row()) {
    for (std::int64_t k = 2 * blocks.starts[i]; k < 2 * blocks.starts[i + 1]; ++k) {
      if (is_read[k]) halves.columns.push_back(2 * blocks.columns[k / 2] + k % 2);
    }
  }
  return halves;
}

}  // namespace

Pattern probe(const Ints& shape, const std::function<Tensor(const Tensor&)>& apply) {
  Tensor input(float64, shape);
  Pattern pattern{1};
  for (std::int64_t i = apply(input).size(); i > 0; --i, pattern.end_row())
    pattern.columns.push_back(0);
  const auto whole =
      std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(input.size(), 2)));
  for (auto size = static_cast<std::int64_t>(whole / 2); size > 0; size /= 2)
    pattern = refined(pattern, size, input, apply);
  return pattern;
}

}  // namespace pullback::sparse
