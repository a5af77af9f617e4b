#include "train/data/batch_reader.hpp"

#include <algorithm>
#include <numeric>

#include "core/philox.hpp"
#include "graph/format.hpp"
#include "kernels/elementwise/vector_loops.hpp"
#include "train/checkpoint/stored.hpp"
#include "train/non_finite.hpp"

namespace pullback {
namespace {

// The shape in which `rows` rows of `values` go to `input`. Whether symbols agree is left to
// bind_dims.
Ints batch_shape(Var input, const Tensor& values, std::int64_t rows) {
  const auto fits = [&](const Ints& shape) {
    return std::ranges::equal(input.shape(), shape, [](const Dim& dim, std::int64_t extent) {
      return is_equal(dim, extent) != Truth::no;
    });
  };
  Ints shape = values.shape();
  shape[0] = rows;
  if (fits(shape)) return shape;

  shape.erase(std::remove(shape.begin() + 1, shape.end(), 1), shape.end());
  for (std::int64_t axis = 1; axis < input.rank() && axis <= std::ssize(shape); ++axis) {
    if (input.dim(axis) == 1) shape.insert(shape.begin() + axis, 1);
  }
  if (fits(shape)) return shape;
  fail("the rows of {}{} do not fit the input, which is {}.", values.dtype(), values.shape(),
       input);
}

const Dataset::Column& column_for(Var input, const std::vector<Dataset::Column>& columns) {
  std::vector<std::string> present;
  for (const Dataset::Column& column : columns) {
    if (column.name == input.name()) return column;
    present.push_back(describe(column));
  }
  fail("there is no data for the input \"{}\" ({}), only {}.", input.name(), input,
       list_in_words(present, "and"));
}

// "rows 4, 1 and 7", with a count in place of the end of a long list.
std::string listed_rows(std::span<const std::int64_t> rows) {
  constexpr std::size_t most = 8;
  std::vector<std::string> items;
  for (const std::int64_t row : rows.first(std::min(most, rows.size()))) {
    items.push_back(std::to_string(row));
  }
  if (rows.size() > most) items.push_back(fmt::format("{} more", rows.size() - most));
  return (rows.size() == 1 ? "row " : "rows ") + list_in_words(items, "and");
}

}  // namespace

BatchDivision::BatchDivision(std::int64_t rows, const std::vector<Var>& inputs,
                             const BatchOptions& options)
    : rows_(rows),
      size_(options.size),
      rank_(options.processes ? options.processes->rank() : 0),
      ranks_(options.processes ? options.processes->size() : 1) {
  if (size_ < 0) fail("the batch size is {}, but cannot be negative.", size_);
  for (const Var input : inputs) {
    if (input.rank() == 0) {
      fail("the input \"{}\" is {}, which has no first axis for the rows of a batch.", input.name(),
           input);
    }
    if (!input.dim(0).is_constant()) continue;
    const std::int64_t fixed = input.dim(0).value() * ranks_;
    size_ = std::min(size_ == 0 ? fixed : size_, rows);
    if (size_ != fixed || size_ == 0 || (rows % size_ != 0 && !options.drop_last)) {
      fail(
          "the input \"{}\" is {}, so every batch must have {} rows, but the data has {} and the "
          "batch size is {}. Give its first axis a name, such as \"batch\".",
          input.name(), input, fixed, rows, size_);
    }
  }
  size_ = std::min(size_ == 0 ? options.usual_size : size_, rows);
  if (options.drop_last) rows_ -= rows % size_;
}

std::pair<std::int64_t, std::int64_t> BatchDivision::share(std::int64_t batch) const {
  const auto start_of = [&, count = rows(batch)](std::int64_t rank) {
    return batch * size_ + rank * (count / ranks_) + std::min(rank, count % ranks_);
  };
  return {start_of(rank_), start_of(rank_ + 1)};
}

BatchReader::BatchReader(Dataset data, Var loss, std::vector<Var> inputs,
                         const BatchOptions& options)
    : data_(std::move(data)),
      inputs_(std::move(inputs)),
      optional_inputs_(loss.graph().optional_inputs()),
      ranges_(index_ranges(loss)),
      batching_(data_.size(), inputs_, options) {
  if (data_.columns_) take_columns(*data_.columns_, {});
}

void BatchReader::take_columns(const std::vector<Dataset::Column>& columns, RowNumbers numbers) {
  for (const Var stored : optional_inputs_) {
    const auto column = std::ranges::find(columns, stored.name(), &Dataset::Column::name);
    if (column == columns.end()) continue;
    fail(
        "{} is for an optional input, which is not being fed. Give it with the training data too, "
        "and in C++ pass the model through feed_optional_inputs.",
        describe(*column));
  }
  columns_.clear();
  for (const Var input : inputs_) {
    const Dataset::Column& column = columns_.emplace_back(column_for(input, columns));
    with_context([&] { return describe(column); },
                 [&] {
                   require_convertible(column.values, input.dtype(), numbers);
                   for (const IndexRange& range : ranges_) {
                     if (range.input == input) range.require(column.values, numbers);
                   }
                 });
  }
}

std::optional<std::uint64_t> BatchReader::choice_of_rows() const {
  if (!data_.picks_) return std::nullopt;
  std::uint64_t hash = 0;
  for (const std::int64_t row : *data_.picks_) hash = philox(hash, 0, row).first;
  return hash;
}

// Fisher and Yates's shuffle. The remainder's bias is below rows / 2^64.
void BatchReader::begin_epoch(std::int64_t epoch, std::optional<std::uint64_t> seed) {
  epoch_ = epoch;
  if (!seed) return;
  order_.resize(data_.size());
  std::iota(order_.begin(), order_.end(), 0);
  const std::uint64_t stream = stream_of("shuffle") + (epoch - 1);
  for (std::uint64_t i = order_.size() - 1; i > 0; --i) {
    std::swap(order_[i], order_[philox(*seed, stream, i).first % (i + 1)]);
  }
}

const std::vector<Tensor>* BatchReader::read(std::int64_t batch) {
  const auto [begin, end] = batching_.share(batch);
  if (begin == end) return nullptr;
  rows_.clear();
  for (std::int64_t i = begin; i < end; ++i) {
    const std::int64_t position = order_.empty() ? i : order_[i];
    rows_.push_back(data_.picks_ ? (*data_.picks_)[position] : position);
  }

  std::vector<Tensor>& buffers = batch + 1 == batching_.count() ? last_buffers_ : buffers_;
  if (data_.source_) {
    const std::vector<Dataset::Column> columns = data_.source_->read(rows_, epoch_);
    if (const std::int64_t count = count_rows(columns); count != end - begin) {
      fail("the data source gave {} rows when it was asked for {}.", count, end - begin);
    }
    take_columns(columns, rows_);
    buffers.clear();
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (i == buffers.size()) {
      buffers.emplace_back(
          inputs_[i].dtype(),
          with_context([&] { return describe(columns_[i]); },
                       [&] { return batch_shape(inputs_[i], columns_[i].values, end - begin); }));
    }
    gather(i, buffers[i]);
  }
  return &buffers;
}

void BatchReader::gather(std::size_t input, Tensor& buffer) const {
  const Tensor& values = columns_[input].values;
  const Loop cast_row = kernels::cast_loop(values.dtype(), buffer.dtype());
  const std::int64_t row_size = values.size() / values.shape()[0];
  const std::size_t source_stride = row_size * size_of(values.dtype());
  const std::size_t target_stride = row_size * size_of(buffer.dtype());
  auto* target = static_cast<std::byte*>(buffer.mutable_data());
  for (std::int64_t n = 0; n < std::ssize(rows_); ++n) {
    const std::int64_t row = data_.source_ ? n : rows_[n];
    const void* source = static_cast<const std::byte*>(values.data()) + row * source_stride;
    cast_row(&source, target + n * target_stride, row_size);
  }
}

void BatchReader::rethrow_with_rows(std::span<const Tensor> batch) const {
  try {
    throw;
  } catch (const NonFiniteInput& error) {
    const Tensor& values = batch[error.input];
    fail("{} See row {} of {}.", error.what(), row_of(values, *first_non_finite(values), rows_),
         describe(columns_[error.input]));
  } catch (const NonFiniteWeight&) {
    throw;
  } catch (const Error&) {
    if (columns_.empty()) throw;
    std::vector<std::string> sources;
    for (const Dataset::Column& column : columns_) sources.push_back(describe(column));
    rethrow_between("", fmt::format(" The batch is {} of {}.", listed_rows(rows_),
                                    list_in_words(sources, "and")));
  }
}

}  // namespace pullback
