#include "train/batch_reader.hpp"

#include <algorithm>
#include <numeric>

#include "core/philox.hpp"
#include "graph/format.hpp"
#include "kernels/vector_loops.hpp"
#include "train/dataset.hpp"

namespace pullback {
namespace {

std::int64_t choose_batch_size(const std::vector<Var>& inputs, std::int64_t asked,
                               std::int64_t rows) {
  constexpr std::int64_t usual = 32;
  if (asked < 0) fail("the batch size is {}, but cannot be negative.", asked);
  for (const Var input : inputs) {
    if (input.rank() == 0) {
      fail("the input \"{}\" is {}, which has no first axis for the rows of a batch.", input.name(),
           input);
    }
    if (!input.dim(0).is_constant()) continue;
    const std::int64_t fixed = input.dim(0).value();
    const std::int64_t size = std::min(asked == 0 ? fixed : asked, rows);
    if (size != fixed || size == 0 || rows % size != 0) {
      fail(
          "the input \"{}\" is {}, so every batch must have {} rows, but the data has {} and the "
          "batch size is {}. Give its first axis a name, such as \"batch\".",
          input.name(), input, fixed, rows, size);
    }
    asked = size;
  }
  return std::min(asked == 0 ? usual : asked, rows);
}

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

}  // namespace

BatchReader::BatchReader(Dataset data, Objective& objective, std::int64_t batch_size)
    : data_(std::move(data)),
      batch_size_(choose_batch_size(objective.inputs(), batch_size, data_.size())) {
  for (const Var input : objective.inputs()) {
    const Dataset::Column& column = column_for(input);
    with_context([&] { return describe(column); },
                 [&] { require_convertible(column.values, input.dtype()); });
    sources_.push_back({&column, kernels::cast_loop(column.values.dtype(), input.dtype())});
  }
  full_batch_ = make_buffers(objective.inputs(), batch_size_);
  objective.prepare(full_batch_);
  if (const std::int64_t rest = data_.size() % batch_size_; rest != 0) {
    short_batch_ = make_buffers(objective.inputs(), rest);
    objective.prepare(short_batch_);
  }
}

const Dataset::Column& BatchReader::column_for(Var input) const {
  std::vector<std::string> present;
  for (const Dataset::Column& column : *data_.columns_) {
    if (column.name == input.name()) return column;
    present.push_back(describe(column));
  }
  fail("there is no data for the input \"{}\" ({}), only {}.", input.name(), input,
       list_in_words(present, "and"));
}

std::vector<Tensor> BatchReader::make_buffers(const std::vector<Var>& inputs,
                                              std::int64_t rows) const {
  std::vector<Tensor> buffers;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Dataset::Column& column = *sources_[i].column;
    buffers.emplace_back(inputs[i].dtype(),
                         with_context([&] { return describe(column); },
                                      [&] { return batch_shape(inputs[i], column.values, rows); }));
  }
  return buffers;
}

std::int64_t BatchReader::rows(std::int64_t batch) const {
  return std::min(batch_size_, data_.size() - batch * batch_size_);
}

// Fisher and Yates's shuffle. The remainder's bias is below rows / 2^64.
void BatchReader::shuffle(std::uint64_t seed, std::uint64_t epoch) {
  order_.resize(data_.size());
  std::iota(order_.begin(), order_.end(), 0);
  const std::uint64_t stream = stream_of("shuffle") + epoch;
  for (std::uint64_t i = order_.size() - 1; i > 0; --i) {
    std::swap(order_[i], order_[philox(seed, stream, i).first % (i + 1)]);
  }
}

std::span<const Tensor> BatchReader::read(std::int64_t batch) {
  const std::int64_t count = rows(batch);
  std::vector<Tensor>& buffers = count == batch_size_ ? full_batch_ : short_batch_;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const Tensor& values = sources_[i].column->values;
    const std::int64_t row_size = values.size() / data_.size();
    const std::size_t source_stride = row_size * size_of(values.dtype());
    const std::size_t target_stride = row_size * size_of(buffers[i].dtype());
    auto* target = static_cast<std::byte*>(buffers[i].mutable_data());
    for (std::int64_t n = 0; n < count; ++n) {
      const std::int64_t position = batch * batch_size_ + n;
      const std::int64_t row = order_.empty() ? position : order_[position];
      const void* source = static_cast<const std::byte*>(values.data()) + row * source_stride;
      sources_[i].convert(&source, target + n * target_stride, row_size);
    }
  }
  return buffers;
}

}  // namespace pullback
