// From the rows of a data set to the feeds of a model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pullback/kernel.hpp"
#include "pullback/train.hpp"
#include "train/objective.hpp"

namespace pullback {

/// Gathers batches into buffers of its own, converting on the way, so that the data is never held
/// twice.
class BatchReader {
 public:
  /// Checks that the data fits the objective, and has that plan for every batch that will come. A
  /// batch size of 0 is the default.
  BatchReader(Dataset data, Objective& objective, std::int64_t batch_size);

  /// The number of batches in an epoch.
  std::int64_t batches() const { return (data_.size() - 1) / batch_size_ + 1; }
  /// The number of rows in one of them.
  std::int64_t rows(std::int64_t batch) const;

  /// Puts the rows in an order that depends on these two numbers alone.
  void shuffle(std::uint64_t seed, std::uint64_t epoch);

  /// One tensor per input, which the next call overwrites.
  std::span<const Tensor> read(std::int64_t batch);

 private:
  struct Source {
    const Dataset::Column* column;
    Loop convert;
  };
  const Dataset::Column& column_for(Var input) const;
  std::vector<Tensor> make_buffers(const std::vector<Var>& inputs, std::int64_t rows) const;

  Dataset data_;
  std::int64_t batch_size_;
  std::vector<Source> sources_;
  /// Empty for the data's own order.
  std::vector<std::int64_t> order_;
  std::vector<Tensor> full_batch_, short_batch_;
};

}  // namespace pullback
