#include "io/onnx/import/recovery/ties.hpp"

#include <cstring>
#include <numeric>

#include "io/onnx/import/recovery/patterns.hpp"
#include "io/tensors/raw_tensor.hpp"
#include "kernels/movement/strided_copy.hpp"

namespace pullback::onnx {
namespace {

// A way in which a tensor may lie within another.
struct Reading {
  NamedTensor* copy;
  bool is_transposed;

  // The bytes of the element that comes at that place in the original.
  std::string_view element(std::int64_t place) const {
    const Tensor& value = copy->value;
    if (is_transposed)
      place = place % value.shape()[0] * value.shape()[1] + place / value.shape()[0];
    const std::size_t width = size_of(value.dtype());
    return io::bytes_of(value).substr(place * width, width);
  }

  bool starts(std::string_view bytes) const {
    const Tensor& value = copy->value;
    if (!is_transposed) return bytes.starts_with(io::bytes_of(value));
    if (bytes.size() < value.byte_size()) return false;
    const std::int64_t rows = value.shape()[0], columns = value.shape()[1];
    const std::size_t width = size_of(value.dtype());
    const char* own = static_cast<const char*>(value.data());
    for (std::int64_t column = 0; column < columns; ++column) {
      for (std::int64_t row = 0; row < rows; ++row, bytes.remove_prefix(width)) {
        if (std::memcmp(bytes.data(), own + (row * columns + column) * width, width) != 0)
          return false;
      }
    }
    return true;
  }
};

std::int64_t row_length(const Tensor& value) { return value.rank() < 2 ? 1 : value.shape().back(); }

void compute_from(Draft& draft, const Reading& reading, const NamedTensor& original,
                  std::int64_t first_row) {
  const Tensor& copy = reading.copy->value;
  std::string value = original.name;
  Ints shape = original.value.shape();
  const auto reshape_to = [&](const Ints& wanted) {
    if (std::exchange(shape, wanted) != wanted)
      value = draft.apply("Reshape", {value, draft.integers(wanted)});
  };
  if (copy.size() != original.value.size()) {
    const std::int64_t length = row_length(original.value);
    reshape_to({original.value.size() / length, length});
    Ints rows(shape[0] = copy.size() / length);
    std::iota(rows.begin(), rows.end(), first_row);
    value = draft.apply("Gather", {value, draft.integers(rows)});
  }
  reshape_to(reading.is_transposed ? Ints{copy.shape()[1], copy.shape()[0]} : copy.shape());
  if (reading.is_transposed) value = draft.apply("Transpose", {value});
  draft.replace(*reading.copy, value);
}

// Each tensor is looked up by its first two elements, at the start of each row of the others.
class CopyFinder {
 public:
  CopyFinder(Draft& draft, const std::vector<NamedTensor*>& suspects, const IsCopy& is_copy)
      : draft_(draft), is_copy_(is_copy), open_(suspects.begin(), suspects.end()) {
    for (NamedTensor* suspect : suspects) {
      if (is_uniform(suspect->value)) continue;
      add({suspect, false});
      if (suspect->value.rank() == 2) add({suspect, true});
    }
  }

  bool is_open(const NamedTensor* tensor) const { return open_.contains(tensor); }

  void search(const NamedTensor& original) {
    open_.erase(&original);
    search_rows(original, original);
    if (original.value.rank() != 2 || !may_have_columns(original)) return;
    const Ints& shape = original.value.shape();
    const io::RawLayout layout{
        original.value.dtype(), {shape[1], shape[0]}, std::endian::little, true};
    search_rows(original, {draft_.apply("Transpose", {original.name}),
                           io::decode_tensor(layout, {io::bytes_of(original.value)})});
  }

 private:
  void add(const Reading& reading) {
    readings_[std::string(reading.element(0)).append(reading.element(1))].push_back(reading);
  }

  // The readings that start with these two elements. Runs of one number would match everywhere.
  std::span<const Reading> readings_from(std::string_view first, std::string_view second,
                                         bool is_at_front) const {
    if (first == second && !is_at_front) return {};
    const auto found = readings_.find(std::string(first).append(second));
    return found == readings_.end() ? std::span<const Reading>() : found->second;
  }

  bool may_have_columns(const NamedTensor& matrix) const {
    const std::string_view bytes = io::bytes_of(matrix.value);
    const std::size_t width = size_of(matrix.value.dtype());
    const std::size_t row_bytes = matrix.value.shape()[1] * width;
    const auto is_part = [&](const Reading& reading) {
      return is_open(reading.copy) && reading.copy->value.size() < matrix.value.size();
    };
    for (std::size_t at = 0; at < row_bytes && row_bytes < bytes.size(); at += width) {
      if (std::ranges::any_of(
              readings_from(bytes.substr(at, width), bytes.substr(row_bytes + at, width), false),
              is_part))
        return true;
    }
    return false;
  }

  // `form` is the original or its transpose.
  void search_rows(const NamedTensor& original, const NamedTensor& form) {
    const std::size_t width = size_of(form.value.dtype());
    const std::int64_t length = row_length(form.value);
    for (std::int64_t row = 0; row * length + 1 < form.value.size(); ++row) {
      const std::string_view rest = io::bytes_of(form.value).substr(row * length * width);
      for (const Reading& reading :
           readings_from(rest.substr(0, width), rest.substr(width, width), row == 0)) {
        if (!may_lie_in(*reading.copy, form.value) || !is_copy_(*reading.copy, original) ||
            !reading.starts(rest))
          continue;
        open_.erase(reading.copy);
        compute_from(draft_, reading, form, row);
      }
    }
  }

  bool may_lie_in(const NamedTensor& suspect, const Tensor& whole) const {
    // A few elements may turn up within a large tensor by chance.
    constexpr std::size_t least_part_bytes = 12;
    const Tensor& part = suspect.value;
    return is_open(&suspect) && part.dtype() == whole.dtype() &&
           part.size() % row_length(whole) == 0 &&
           (part.size() == whole.size() || part.byte_size() >= least_part_bytes);
  }

  Draft& draft_;
  const IsCopy& is_copy_;
  std::unordered_set<const NamedTensor*> open_;
  std::unordered_map<std::string, std::vector<Reading>> readings_;
};

}  // namespace

void tie_copies(Draft& draft, const std::vector<NamedTensor*>& suspects, const IsCopy& is_copy) {
  if (suspects.empty()) return;
  CopyFinder finder(draft, suspects, is_copy);
  // What stays is a tensor that is no suspect, or else the largest.
  std::vector<NamedTensor*> originals = draft.undecided();
  std::ranges::stable_sort(originals, {}, [&](const NamedTensor* each) {
    return std::pair(finder.is_open(each), -each->value.size());
  });
  for (const NamedTensor* original : originals) {
    if (draft.stored(original->name) != nullptr) finder.search(*original);
  }
}

void tie_reshaped(Draft& draft, NamedTensor& copy, const NamedTensor& original) {
  compute_from(draft, {&copy, false}, original, 0);
}

void tie_repeated_rows(Draft& draft, NamedTensor& tensor, std::string_view name) {
  const Tensor& value = tensor.value;
  const std::int64_t length = row_length(value);
  const std::size_t row_bytes = length * size_of(value.dtype());
  std::unordered_map<std::string_view, std::int64_t> places;
  std::string distinct;
  Ints rows;
  for (std::string_view rest = io::bytes_of(value); !rest.empty(); rest.remove_prefix(row_bytes)) {
    const auto [place, is_new] = places.emplace(rest.substr(0, row_bytes), std::ssize(places));
    if (is_new) distinct += place->first;
    rows.push_back(place->second);
  }
  if (places.size() == rows.size()) return;
  const NamedTensor& table = draft.store(
      name, io::decode_tensor({value.dtype(), {std::ssize(places), length}}, {distinct}));
  const std::string found = draft.apply("Gather", {table.name, draft.integers(rows)});
  draft.replace(tensor, draft.apply("Reshape", {found, draft.integers(value.shape())}));
}

void restore_transposed(Draft& draft, NamedTensor& matrix, const std::string& name) {
  if (matrix.value.rank() != 2 || draft.stored(name) != nullptr ||
      draft.producer(name) != nullptr || matrix.metadata.contains(untrainable_key) ||
      std::ranges::count(draft.graph().inputs, matrix.name, &ValueInfo::name) > 0)
    return;
  const Ints shape = {matrix.value.shape()[1], matrix.value.shape()[0]};
  Tensor turned(matrix.value.dtype(), shape);
  kernels::strided_copy(shape, {0, {1, shape[0]}}, kernels::dense_view(shape),
                        size_of(turned.dtype()))(matrix.value.data(), turned.mutable_data());
  matrix.value = Tensor();
  draft.replace(matrix, draft.apply("Transpose", {draft.store(name, std::move(turned)).name}));
}

}  // namespace pullback::onnx
