// From the rows of a data set to the feeds of a model.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "pullback/train/data.hpp"
#include "pullback/train/process_group.hpp"
#include "train/data/index_range.hpp"

namespace pullback {

struct BatchOptions {
  /// 0 is the model's own if that is fixed, and else `usual_size`.
  std::int64_t size = 0;
  std::int64_t usual_size = 32;
  bool drop_last = false;
  /// Each reads its own share of every batch. Null is one process.
  const ProcessGroup* processes = nullptr;
};

/// How an epoch divides into batches.
class BatchDivision {
 public:
  /// Throws if the inputs cannot take such batches.
  BatchDivision(std::int64_t rows, const std::vector<Var>& inputs, const BatchOptions& options);

  std::int64_t size() const { return size_; }
  std::int64_t count() const { return (rows_ - 1) / size_ + 1; }
  /// The rows of one batch, in all processes together.
  std::int64_t rows(std::int64_t batch) const { return std::min(size_, rows_ - batch * size_); }
  /// The rows that this process has of a full batch, and the most that any has.
  std::int64_t full_share() const { return share(0).second - share(0).first; }
  std::int64_t largest_share() const { return (size_ - 1) / ranks_ + 1; }
  /// The positions in the epoch at which this process's share of a batch begins and ends. Lower
  /// ranks get the rows that are left over, so that of rank 0 is never empty.
  std::pair<std::int64_t, std::int64_t> share(std::int64_t batch) const;

 private:
  std::int64_t rows_, size_, rank_, ranks_;
};

/// Gathers batches into buffers of its own, converting on the way, so that the data is never held
/// twice.
class detail::BatchReader {
 public:
  /// Checks that the data suits `inputs`, which are those of `loss`.
  BatchReader(Dataset data, Var loss, std::vector<Var> inputs, const BatchOptions& options);

  const BatchDivision& batching() const { return batching_; }
  /// Tells apart the choices of rows that `Dataset::split` makes. None for all rows.
  std::optional<std::uint64_t> choice_of_rows() const;

  /// With a seed, puts the rows in an order that depends on it and on the epoch alone.
  void begin_epoch(std::int64_t epoch, std::optional<std::uint64_t> seed);

  /// Calls `use` with one tensor per input, unless this process has no share of the batch. Errors
  /// get the rows and files that they are about.
  template <class Use>
  void feed(std::int64_t batch, const Use& use) {
    const std::vector<Tensor>* tensors = read(batch);
    if (tensors == nullptr) return;
    try {
      use(*tensors);
    } catch (const Error&) {
      rethrow_with_rows(*tensors);
    }
  }

  /// Calls `use` with the first batch and the last, which for tensors have all the shapes to come.
  template <class Use>
  void preview(const Use& use) {
    for (const std::int64_t batch : {std::int64_t{0}, batching_.count() - 1}) {
      if (const std::vector<Tensor>* tensors = read(batch)) use(*tensors);
    }
  }

 private:
  void take_columns(const std::vector<Dataset::Column>& columns, RowNumbers numbers);
  const std::vector<Tensor>* read(std::int64_t batch);
  void gather(std::size_t input, Tensor& buffer) const;
  [[noreturn]] void rethrow_with_rows(std::span<const Tensor> batch) const;

  Dataset data_;
  std::vector<Var> inputs_;
  /// Those that the loss reads as stored values.
  std::vector<Var> optional_inputs_;
  std::vector<IndexRange> ranges_;
  BatchDivision batching_;
  std::int64_t epoch_ = 0;
  /// Empty for the data's own order.
  std::vector<std::int64_t> order_;
  /// The rows of the latest batch.
  std::vector<std::int64_t> rows_;
  /// One per input: all of the data, or the latest batch of a source.
  std::vector<Dataset::Column> columns_;
  /// For the last batch of an epoch, and for the others.
  std::vector<Tensor> last_buffers_, buffers_;
};
using detail::BatchReader;

}  // namespace pullback
