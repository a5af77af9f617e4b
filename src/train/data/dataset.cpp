// Data sets, and the conversion of data to an input's dtype.
#include "train/data/dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/dispatch.hpp"
#include "core/format.hpp"
#include "core/philox.hpp"
#include "kernels/elementwise/vector_loops.hpp"
#include "pullback/io.hpp"

namespace pullback {
namespace {

// Whether conversion needs no look at the values.
bool always_converts(DType from, DType to) {
  if (from == to || from == boolean) return true;
  if (is_floating(from)) return is_floating(to);
  return size_of(to) > size_of(from) && (is_unsigned(from) || !is_unsigned(to));
}

// With 64 bits of significand or more, long double holds every value of every dtype.
void read_exactly(DType dtype, const void* source, std::span<long double> numbers) {
  dispatch(dtype, [&]<class T>() {
    const T* values = static_cast<const T*>(source);
    for (long double& number : numbers) {
      number = convert<std::conditional_t<is_half(dtype_of<T>), float, T>>(*values++);
    }
  });
}

// A range of another source's rows.
class SourcePart : public DataSource {
 public:
  SourcePart(std::shared_ptr<DataSource> whole, std::int64_t begin, std::int64_t end)
      : whole_(std::move(whole)), begin_(begin), end_(end) {}

  std::int64_t size() const override { return end_ - begin_; }
  std::vector<Dataset::Column> read(std::span<const std::int64_t> rows,
                                    std::int64_t epoch) override {
    Ints shifted(rows.begin(), rows.end());
    for (std::int64_t& row : shifted) row += begin_;
    return whole_->read(shifted, epoch);
  }

 private:
  std::shared_ptr<DataSource> whole_;
  std::int64_t begin_, end_;
};

}  // namespace

std::string describe(const Dataset::Column& column) {
  if (column.source.empty()) return fmt::format("\"{}\"", column.name);
  return fmt::format("{} (\"{}\")", column.source, column.name);
}

std::int64_t row_of(const Tensor& values, std::int64_t position, RowNumbers numbers) {
  const std::int64_t row = values.rank() == 0 ? 0 : position / (values.size() / values.shape()[0]);
  return numbers.empty() ? row : numbers[row];
}

void require_convertible(const Tensor& values, DType dtype, RowNumbers numbers) {
  if (always_converts(values.dtype(), dtype)) return;
  constexpr std::int64_t block = 256;
  std::array<std::uint64_t, block> converted{};
  std::array<long double, block> before{}, after{};
  const Loop loop = kernels::cast_loop(values.dtype(), dtype);
  for (std::int64_t first = 0; first < values.size(); first += block) {
    const std::int64_t count = std::min(block, values.size() - first);
    const void* source =
        static_cast<const std::byte*>(values.data()) + first * size_of(values.dtype());
    loop(&source, converted.data(), count);
    read_exactly(values.dtype(), source, std::span(before).first(count));
    read_exactly(dtype, converted.data(), std::span(after).first(count));
    for (std::int64_t i = 0; i < count; ++i) {
      if (before[i] == after[i]) continue;
      fail("cannot convert {}{} to {}, which does not hold the value {:.{}g} in row {}.",
           values.dtype(), values.shape(), dtype, before[i], is_floating(values.dtype()) ? 7 : 20,
           row_of(values, first + i, numbers));
    }
  }
}

Tensor convert_data(const Tensor& values, DType dtype) {
  require_convertible(values, dtype);
  return values.cast(dtype);
}

Dataset::Dataset(const std::vector<Column>& columns)
    : columns_(std::make_shared<const std::vector<Column>>(columns)), size_(count_rows(columns)) {}

Dataset::Dataset(std::shared_ptr<DataSource> source) : source_(std::move(source)) {
  if (!source_) fail("the data source is null.");
  size_ = source_->size();
  if (size_ < 1) fail("the data source has {} rows, but needs at least one.", size_);
}

Dataset Dataset::rows(std::int64_t begin, std::int64_t end) const {
  if (begin < 0 || begin >= end || end > size_)
    fail("a data set of {} rows has none from {} up to {}.", size_, begin, end);
  if (picks_) {
    Ints positions(end - begin);
    std::iota(positions.begin(), positions.end(), begin);
    return picking(std::move(positions));
  }
  if (source_) return Dataset(std::make_shared<SourcePart>(source_, begin, end));
  std::vector<Column> part = *columns_;
  for (Column& column : part) {
    column.values = column.values.rows(begin, end);
    // Messages count rows from the start of the part.
    if (begin > 0 && !column.source.empty()) column.source += fmt::format(" from row {} on", begin);
  }
  return Dataset(part);
}

std::pair<Dataset, Dataset> Dataset::split(double share) const {
  if (!(share > 0 && share < 1)) fail("the share to hold out is {}, not between 0 and 1.", share);
  const std::int64_t stretches = std::llround(share * static_cast<double>(size_));
  if (stretches == 0 || stretches == size_) {
    fail("a share of {} leaves none of the {} rows to {} on.", share, size_,
         stretches == 0 ? "validate" : "train");
  }
  Ints kept, held_out;
  // The rows that are left over lengthen stretches at even distances, as in Bresenham's lines.
  for (std::int64_t stretch = 0, begin = 0, owed = 0; stretch < stretches; ++stretch) {
    owed += size_;
    const std::int64_t length = owed / stretches;
    owed %= stretches;
    const auto drawn =
        static_cast<std::int64_t>(philox(0, stream_of("split"), stretch).first % length);
    for (std::int64_t i = 0; i < length; ++i) (i == drawn ? held_out : kept).push_back(begin + i);
    begin += length;
  }
  return {picking(std::move(kept)), picking(std::move(held_out))};
}

Dataset Dataset::picking(Ints positions) const {
  if (picks_) {
    for (std::int64_t& position : positions) position = (*picks_)[position];
  }
  Dataset part = *this;
  part.size_ = std::ssize(positions);
  part.picks_ = std::make_shared<const Ints>(std::move(positions));
  return part;
}

std::int64_t count_rows(const std::vector<Dataset::Column>& columns) {
  if (columns.empty()) fail("a data set needs at least one tensor.");
  const Ints& first_shape = columns.front().values.shape();
  for (const Dataset::Column& column : columns) {
    const Ints& shape = column.values.shape();
    if (shape.empty() || shape[0] == 0) {
      fail("{} is {}{}, which has no rows. The first axis of data counts the examples.",
           describe(column), column.values.dtype(), shape);
    }
    if (shape[0] != first_shape[0]) {
      fail("the data is of unequal length: {} has {} rows, but {} has {}, so row {} is incomplete.",
           describe(column), shape[0], describe(columns.front()), first_shape[0],
           std::min(shape[0], first_shape[0]));
    }
    const auto& namesake = *std::ranges::find(columns, column.name, &Dataset::Column::name);
    if (&namesake != &column) {
      fail("{} and {} are for the same input.", describe(namesake), describe(column));
    }
  }
  return first_shape[0];
}

Dataset::Column load_column(std::string name, const std::filesystem::path& path) {
  return {std::move(name), load_tensor(path), path.string()};
}

Dataset load_dataset(const std::filesystem::path& path) {
  std::vector<Dataset::Column> columns;
  for (const auto& [name, values] : load_tensors(path)) {
    columns.push_back({name, values, path.string()});
  }
  if (columns.empty()) fail("{}: the file holds no tensor.", path.string());
  return Dataset(columns);
}

}  // namespace pullback
