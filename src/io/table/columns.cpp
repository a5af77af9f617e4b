#include "io/table/columns.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/format.hpp"
#include "io/table/csv_text.hpp"
#include "io/table/numerals.hpp"

namespace pullback::io {
namespace {

// Only such a numeral means something else with the other mark: 1,234 or 1.234e5.
bool ends_like_a_group(std::string_view cell) {
  const auto mark = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
  return mark != cell.end() &&
         std::find_if(mark + 1, cell.end(), [](char c) { return c < '0' || c > '9'; }) - mark == 4;
}

// Reads cells whose decimal mark is given, or has to be told.
class NumberReader {
 public:
  NumberReader(const Table& table, std::span<const std::size_t> columns, std::optional<char> mark)
      : table_(table), columns_(columns), mark_(mark) {}

  CellNumber operator()(std::size_t row, std::size_t column) {
    const std::string_view cell = table_.at(row, column);
    const std::optional<CellNumber> first = read_numeral(cell, mark_.value_or('.'));
    if (first && (mark_ || !ends_like_a_group(cell))) return *first;
    const std::optional<CellNumber> second = mark_ ? std::nullopt : read_numeral(cell, ',');
    if (first && second) return resolve(row, column) == '.' ? *first : *second;
    if (first || second) return first ? *first : *second;
    if (same_word(cell, "true")) return {1, 1};
    if (same_word(cell, "false")) return {0, 0};
    table_.refuse(row, column, "is not a number.");
  }

 private:
  // The decimal mark of a cell such as 1,234: the one that the other cells show, or else the one
  // that goes with the delimiter.
  char resolve(std::size_t row, std::size_t column) {
    if (!shown_) shown_ = marks_shown();
    if (shown_->size() == 1) return shown_->front();
    const char usual = table_.delimiter() == ';' ? ',' : '.';
    if (shown_->empty() && table_.at(row, column).find(usual) != std::string_view::npos)
      return usual;
    table_.refuse(row, column,
                  "may have decimals or thousands. Set the option decimal to point or comma.");
  }

  std::string marks_shown() const {
    bool has_points = false, has_commas = false;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      for (const std::size_t column : columns_) {
        const std::string_view cell = table_.at(row, column);
        if (has_points && cell.find(',') == std::string_view::npos) continue;
        const bool by_point = read_numeral(cell, '.').has_value();
        if (by_point != read_numeral(cell, ',').has_value())
          (by_point ? has_points : has_commas) = true;
      }
    }
    return std::string(has_points ? "." : "") + (has_commas ? "," : "");
  }

  const Table& table_;
  std::span<const std::size_t> columns_;
  std::optional<char> mark_;
  std::optional<std::string> shown_;
};

std::unordered_map<std::string_view, std::int64_t> numbered(
    const std::vector<std::string>& classes) {
  std::unordered_map<std::string_view, std::int64_t> numbers;
  for (std::int64_t i = 0; i < std::ssize(classes); ++i) numbers.emplace(classes[i], i);
  return numbers;
}

}  // namespace

Tensor read_numbers(const Table& table, std::span<const std::size_t> columns,
                    std::optional<DType> dtype, std::optional<char> mark) {
  const Ints shape = {static_cast<std::int64_t>(table.rows()), std::ssize(columns)};
  const bool needs_whole = dtype && !is_floating(*dtype);
  const auto refuse = [&](std::size_t i) {
    table.refuse(i / columns.size(), columns[i % columns.size()],
                 fmt::format("is no value of {}.", dtype.value_or(float64)));
  };
  bool are_whole = !dtype || needs_whole;
  Tensor reals(float64, shape), wholes(int64, are_whole ? shape : Ints{0});
  const std::span<double> real = reals.mutable_values<double>();
  const std::span<std::int64_t> whole = wholes.mutable_values<std::int64_t>();
  NumberReader read(table, columns, mark);
  for (std::size_t i = 0; i < real.size(); ++i) {
    const CellNumber number = read(i / columns.size(), columns[i % columns.size()]);
    if (std::isinf(number.value) || (needs_whole && !number.whole)) refuse(i);
    real[i] = number.value;
    are_whole = are_whole && number.whole;
    if (are_whole) whole[i] = *number.whole;
  }
  if (!dtype) return are_whole ? wholes : reals;
  Tensor result = (are_whole ? wholes : reals).cast(*dtype);
  const Tensor again = result.cast(float64);
  const std::span<const double> kept = again.values<double>();
  for (std::size_t i = 0; i < real.size(); ++i) {
    if (needs_whole ? kept[i] != real[i] : std::isinf(kept[i])) refuse(i);
  }
  return result;
}

bool holds_labels(const Table& table, std::size_t column, const std::vector<std::string>& classes) {
  const auto numbers = numbered(classes);
  std::size_t texts = 0, known = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.at(row, column);
    texts += !cell.empty() && !is_numeral(cell);
    known += numbers.contains(cell);
  }
  return 2 * texts > table.rows() || known == table.rows();
}

std::vector<std::string> distinct_labels(const Table& table, std::size_t column) {
  std::set<std::string_view> labels;
  for (std::size_t row = 0; row < table.rows(); ++row)
    labels.insert(unguarded(table.at(row, column)));
  labels.erase("");
  return {labels.begin(), labels.end()};
}

Tensor read_labels(const Table& table, std::size_t column,
                   const std::vector<std::string>& classes) {
  const auto numbers = numbered(classes);
  Tensor labels(int64, {static_cast<std::int64_t>(table.rows()), 1});
  const std::span<std::int64_t> values = labels.mutable_values<std::int64_t>();
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view label = unguarded(table.at(row, column));
    const auto found = numbers.find(label);
    if (found == numbers.end()) {
      table.refuse(row, column,
                   classes.empty() ? "is not a number, and the model knows no labels."
                                   : "is none of the model's classes." + suggest(label, classes));
    }
    values[row] = found->second;
  }
  return labels;
}

}  // namespace pullback::io
