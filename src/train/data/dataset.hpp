// Checks and messages for the columns of a data set.
#pragma once

#include <span>
#include <string>

#include "pullback/train/data.hpp"

namespace pullback {

/// The numbers that a tensor's rows have in their data set. Empty means 0, 1, 2 and so on.
using RowNumbers = std::span<const std::int64_t>;

/// `labels.npy ("target")`, for messages.
std::string describe(const Dataset::Column& column);

/// The number of the row that holds the element at `position`.
std::int64_t row_of(const Tensor& values, std::int64_t position, RowNumbers numbers);

/// Throws unless the columns have distinct names and the same, positive number of rows.
std::int64_t count_rows(const std::vector<Dataset::Column>& columns);

/// Throws if `convert_data` would, without making a copy.
void require_convertible(const Tensor& values, DType dtype, RowNumbers numbers = {});

}  // namespace pullback
