// A model's outputs as a table.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "io/files/file.hpp"
#include "io/table/csv_text.hpp"
#include "pullback/train/table.hpp"
#include "train/loss/probabilities.hpp"

namespace pullback {
namespace {

// Some columns: their names, and what appends their cells of a row, each with a comma after it.
struct OutputColumns {
  std::vector<std::string> names;
  std::function<void(std::int64_t row, std::string& line)> append;
};

std::int64_t example_count(const Tensor& values) {
  return values.rank() == 0 ? 1 : values.shape()[0];
}

std::int64_t row_size(const Tensor& values) {
  const Ints& shape = values.shape();
  return element_count(Shape(shape.begin() + (shape.empty() ? 0 : 1), shape.end())).value();
}

template <class T>
auto cells_as(const Tensor& values) {
  return [wide = values.cast(dtype_of<T>), size = row_size(values)](std::int64_t row,
                                                                    std::string& line) {
    for (const T value : wide.template values<T>().subspan(row * size, size))
      line += fmt::format("{},", value);
  };
}

OutputColumns number_columns(const std::string& name, const Tensor& values,
                             std::span<const std::string> classes) {
  const DType dtype = values.dtype();
  OutputColumns columns;
  for (std::int64_t i = 0, size = row_size(values); i < size; ++i) {
    const bool is_class =
        i < std::ssize(classes) && values.rank() == 2 && size >= std::ssize(classes);
    columns.names.push_back(
        size == 1 ? name : fmt::format("{}[{}]", name, is_class ? classes[i] : std::to_string(i)));
  }
  if (dtype == float64) {
    columns.append = cells_as<double>(values);
  } else if (is_floating(dtype)) {
    columns.append = cells_as<float>(values);
  } else if (is_unsigned(dtype)) {
    columns.append = cells_as<std::uint64_t>(values);
  } else {
    columns.append = cells_as<std::int64_t>(values);
  }
  return columns;
}

// From a score for each class, one score for the second of two classes, or a class's number.
std::optional<OutputColumns> label_column(Var output, const Tensor& values,
                                          const std::vector<std::string>& classes) {
  const std::int64_t size = row_size(values);
  const bool is_number = size == 1 && !is_floating(values.dtype());
  const bool is_binary = size == 1 && classes.size() == 2;
  if (classes.empty() ||
      !(is_number || is_binary || (values.rank() == 2 && size >= std::ssize(classes))))
    return {};
  const double threshold = is_probability(output) ? 0.5 : 0;
  return OutputColumns{
      {"class"}, [=, all = values.cast(float64)](std::int64_t row, std::string& line) {
        const std::span<const double> scores = all.values<double>().subspan(row * size, size);
        auto best = static_cast<double>(std::ranges::max_element(scores) - scores.begin());
        if (is_binary) best = scores[0] > threshold ? 1 : 0;
        if (is_number) best = scores[0];
        if (best >= 0 && best < static_cast<double>(classes.size()) &&
            std::ranges::none_of(scores, [](double score) { return std::isnan(score); }))
          line += io::text_cell(classes[static_cast<std::size_t>(best)]);
        line += ',';
      }};
}

std::vector<OutputColumns> output_columns(const Graph& model, const std::vector<Tensor>& values,
                                          const std::vector<std::string>& classes) {
  const std::vector<Var>& outputs = model.outputs();
  if (outputs.empty() || values.size() != outputs.size())
    fail("the model has {} outputs, but there are values for {}.", outputs.size(), values.size());
  std::vector<OutputColumns> all;
  const std::size_t scores = scores_position(model);
  if (const auto labels = label_column(outputs[scores], values[scores], classes))
    all.push_back(*labels);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (example_count(values[i]) != example_count(values[0])) {
      fail("\"{}\" is {} and \"{}\" is {}, but a table needs as many rows of each.",
           outputs[0].name(), values[0].shape(), outputs[i].name(), values[i].shape());
    }
    all.push_back(number_columns(outputs[i].name(), values[i],
                                 std::span(classes).first(i == scores ? classes.size() : 0)));
  }
  return all;
}

}  // namespace

void save_predictions(const Graph& model, const std::vector<Tensor>& outputs,
                      const std::filesystem::path& path) {
  io::write_file(path, [&](io::AtomicFile& file) {
    const std::vector<std::string> classes = class_labels(model);
    const std::vector<OutputColumns> all = output_columns(model, outputs, classes);
    std::string text;
    for (const OutputColumns& columns : all) {
      for (const std::string& name : columns.names) text += io::text_cell(name) + ",";
    }
    if (text.empty()) fail("the outputs have no elements to make columns of.");
    // Without the mark, Excel reads another encoding. ASCII is spared it, for simple readers.
    if (std::ranges::any_of(fmt::format("{}{}", text, fmt::join(classes, "")),
                            [](char c) { return (c & 0x80) != 0; }))
      file.write(io::byte_order_mark);
    text.back() = '\n';
    for (std::int64_t row = 0; row < example_count(outputs[0]); ++row) {
      if (text.size() > 1 << 16) file.write(std::exchange(text, {}));
      for (const OutputColumns& columns : all) columns.append(row, text);
      text.back() = '\n';
    }
    file.write(text);
  });
}

}  // namespace pullback
