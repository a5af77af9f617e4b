// The columns of a table as tensors.
#pragma once

#include <span>

#include "io/table/table.hpp"
#include "pullback/tensor.hpp"

namespace pullback::io {

/// With an input's name after them, the keys of a model's metadata that hold JSON lists of its
/// classes and of its columns.
inline constexpr std::string_view classes_key = "pullback.classes.",
                                  columns_key = "pullback.columns.";

/// The numbers of those columns, as [rows, columns]. "true" and "false" are 1 and 0. Without a
/// dtype they are int64 if all are whole, and else float64. Without a decimal `mark`, the cells
/// tell.
Tensor read_numbers(const Table& table, std::span<const std::size_t> columns,
                    std::optional<DType> dtype, std::optional<char> mark);

/// Whether most cells of the column are text, or all are among `classes`.
bool holds_labels(const Table& table, std::size_t column, const std::vector<std::string>& classes);

/// Its distinct labels, sorted by their code points.
std::vector<std::string> distinct_labels(const Table& table, std::size_t column);

/// Where each of its labels is among the classes, as int64[rows, 1].
Tensor read_labels(const Table& table, std::size_t column, const std::vector<std::string>& classes);

}  // namespace pullback::io
