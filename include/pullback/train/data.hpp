// The examples that a model is trained or evaluated on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "pullback/graph.hpp"
#include "pullback/tensor.hpp"

#pragma GCC visibility push(default)
namespace pullback {

class DataSource;

namespace detail {
class [[gnu::visibility("hidden")]] BatchReader;
}

/// `values` in `dtype`, if that is float to float or changes no element. Throws otherwise.
Tensor convert_data(const Tensor& values, DType dtype);

/// Examples for a model, which are called rows. Copies are cheap.
class Dataset {
 public:
  /// The rows for one input, along the first axis. Batches are converted as by `convert_data`, and
  /// gain or lose axes of extent 1 to fit the input.
  struct Column {
    std::string name;
    Tensor values;
    /// Where the values are from, such as a file, for error messages.
    std::string source = {};
  };

  /// Throws unless the columns have distinct names and the same, positive number of rows.
  explicit Dataset(const std::vector<Column>& columns);
  Dataset(std::initializer_list<Column> columns) : Dataset(std::vector<Column>(columns)) {}
  /// Rows that are made when they are asked for.
  explicit Dataset(std::shared_ptr<DataSource> source);

  /// The number of rows.
  std::int64_t size() const { return size_; }
  /// Rows `begin` up to `end`, without a copy.
  Dataset rows(std::int64_t begin, std::int64_t end) const;
  /// The rows to train on, and that share of them held out, without a copy. One row is drawn from
  /// each of equally long stretches, so rows that are sorted or that take turns are split evenly.
  /// The choice depends on the share and on the number of rows alone.
  std::pair<Dataset, Dataset> split(double share) const;

 private:
  friend class detail::BatchReader;
  Dataset picking(Ints positions) const;

  std::shared_ptr<const std::vector<Column>> columns_;
  std::shared_ptr<DataSource> source_;
  /// The rows of those that it consists of. Null means all.
  std::shared_ptr<const Ints> picks_;
  std::int64_t size_ = 0;
};

/// Implement this for data that is decoded, augmented, padded or generated batch by batch.
class DataSource {
 public:
  virtual ~DataSource() = default;

  /// The number of rows, which is asked once.
  virtual std::int64_t size() const = 0;
  /// One column per input, with these rows in this order. Other extents may differ between calls.
  /// `epoch` counts the model's epochs from 1, and is 0 in evaluation and for the batches that are
  /// read beforehand as a check. If the result depends on the arguments alone, a resumed run is
  /// exact.
  virtual std::vector<Dataset::Column> read(std::span<const std::int64_t> rows,
                                            std::int64_t epoch) = 0;
};

/// A column from a file that `load_tensor` reads. An npy file may exceed the memory.
Dataset::Column load_column(std::string name, const std::filesystem::path& path);

/// A column for each tensor of an npz file, or of a safetensors file, which may exceed the memory
/// too.
Dataset load_dataset(const std::filesystem::path& path);

/// The model to train or evaluate on columns that name some of its `optional_inputs`. A column of
/// the variable's own shape becomes its constant value, and is to be left out of the data set. Any
/// other holds rows, and the variable becomes an input. The copy shares the other stored values.
Graph feed_optional_inputs(const Graph& model, const std::vector<Dataset::Column>& columns);

}  // namespace pullback
#pragma GCC visibility pop
