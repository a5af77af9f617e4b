// The layout of an operand, with each table that is only a stride reduced to that.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernels/gemm/gemm.hpp"
#include "kernels/gemm/tiles.hpp"

namespace pullback::kernels {

class GemmOperand {
 public:
  explicit GemmOperand(MatrixLayout layout)
      : batch_(std::move(layout.batch)),
        rows_(std::move(layout.rows)),
        columns_(std::move(layout.columns)) {}

  Steps rows() const { return rows_.steps(); }
  Steps columns() const { return columns_.steps(); }

  /// One matrix of the batch, in the tensor at `data`.
  template <class T>
  MatrixView<T> view(T* data, std::int64_t matrix) const {
    return {data + batch_[matrix] + rows_.first + columns_.first, rows(), columns()};
  }

 private:
  struct Axis {
    explicit Axis(Offsets offsets) {
      if (offsets.size() > 1) stride = offsets[1] - offsets[0];
      const auto uneven = [&](std::int64_t a, std::int64_t b) { return b - a != stride; };
      if (std::ranges::adjacent_find(offsets, uneven) != offsets.end()) {
        table = std::move(offsets);
        stride = 0;
      } else if (!offsets.empty()) {
        first = offsets[0];
      }
    }

    Steps steps() const { return {stride, table.empty() ? nullptr : table.data()}; }

    std::int64_t first = 0;
    std::int64_t stride = 1;
    Offsets table;
  };

  Offsets batch_;
  Axis rows_;
  Axis columns_;
};

}  // namespace pullback::kernels
