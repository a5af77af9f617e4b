// Which columns of a table go to which input, and what the model remembers of that.
#include <fmt/ranges.h>

#include <algorithm>

#include "graph/format.hpp"
#include "io/files/file.hpp"
#include "io/json/json.hpp"
#include "io/table/columns.hpp"
#include "pullback/train/table.hpp"

namespace pullback {
namespace {

using Names = std::vector<std::string>;
using Positions = std::vector<std::size_t>;

using io::classes_key, io::columns_key;

Names remembered(const Metadata& metadata, std::string_view key, std::string_view input) {
  const auto found = metadata.find(fmt::format("{}{}", key, input));
  if (found == metadata.end()) return {};
  return with_context([&] { return fmt::format("the model's metadata \"{}\"", found->first); },
                      [&] { return io::list_of(io::read_text)(io::parse_json(found->second)); });
}

// A name with commas in it may come in pieces, from a list that was cut at them.
Positions named_columns(const io::Table& table, const Names& names) {
  Positions columns;
  for (auto piece = names.begin(); piece != names.end();) {
    const std::string& first = *piece++;
    std::string name = first;
    while (!table.find(name) && piece != names.end()) name += "," + *piece++;
    if (!table.find(name)) {
      fail("there is no column \"{}\".{}", first,
           table.has_header() ? suggest(first, table.names())
                              : fmt::format(" The table has no header, so its columns are 1 to {}.",
                                            table.names().size()));
    }
    columns.push_back(*table.find(name));
  }
  return columns;
}

// The inputs that one file feeds.
class TableFeeder {
 public:
  TableFeeder(const Graph& model, std::vector<const TableInput*> inputs,
              const TableOptions& options)
      : model_(model),
        inputs_(std::move(inputs)),
        options_(options),
        table_(io::read_file(inputs_.front()->file).bytes, expected_names()) {}

  Tensor read(const TableInput& input, Metadata& metadata) const {
    Positions columns = chosen(input);
    if (columns.empty()) columns = rest(input);
    Names names;
    for (const std::size_t column : columns) names.push_back(table_.names()[column]);
    const Var variable = model_.find(input.name);
    const Ints shape = shape_for(variable, names);
    const auto remember = [&](std::string_view key, const Names& list) {
      metadata[fmt::format("{}{}", key, input.name)] = io::dump_json(list);
    };
    // Only names that tell the columns apart can find them again.
    if (table_.has_header() && std::set(names.begin(), names.end()).size() == names.size())
      remember(columns_key, names);

    const auto dtype = variable.exists() ? std::optional(variable.dtype()) : std::nullopt;
    Names classes = class_labels(model_, input.name);
    const bool takes_labels = input.name == "target" || !dtype || is_integer(*dtype);
    if (!takes_labels || columns.size() > 1 || !io::holds_labels(table_, columns[0], classes))
      return io::read_numbers(table_, columns, dtype, options_.decimal).reshape(shape);
    if (classes.empty() && options_.remember) classes = io::distinct_labels(table_, columns[0]);
    remember(classes_key, classes);
    return convert_data(io::read_labels(table_, columns[0], classes), dtype.value_or(int64))
        .reshape(shape);
  }

 private:
  Names known_columns(std::string_view input) const {
    return remembered(model_.metadata(), columns_key, input);
  }

  Names expected_names() const {
    Names all;
    for (const TableInput* input : inputs_) {
      const Names names = input->columns.empty() ? known_columns(input->name) : input->columns;
      all.insert(all.end(), names.begin(), names.end());
    }
    return all;
  }

  // Empty if the input takes the rest.
  Positions chosen(const TableInput& input) const {
    if (!input.columns.empty()) return named_columns(table_, input.columns);
    const Names known = known_columns(input.name);
    const auto is_there = [&](const std::string& name) { return table_.find(name).has_value(); };
    if (!table_.has_header() || std::ranges::none_of(known, is_there)) return {};
    return with_context(
        [&] { return fmt::format("\"{}\" was trained on other columns", input.name); },
        [&] { return named_columns(table_, known); });
  }

  Positions rest(const TableInput& input) const {
    std::set<std::size_t> taken;
    if (table_.has_index()) taken.insert(0);
    for (const TableInput* other : inputs_) {
      const Positions columns = chosen(*other);
      if (columns.empty() && other != &input) {
        fail("\"{}\" and \"{}\" would both take all columns. Name those of one of them.",
             input.name, other->name);
      }
      taken.insert(columns.begin(), columns.end());
    }
    Positions columns;
    for (std::size_t column = 0; column < table_.names().size(); ++column) {
      if (!taken.contains(column)) columns.push_back(column);
    }
    if (columns.empty()) fail("no column is left for \"{}\".", input.name);
    return columns;
  }

  Ints shape_for(Var input, const Names& names) const {
    const auto rows = static_cast<std::int64_t>(table_.rows()), count = std::ssize(names);
    if (!input.exists() || input.rank() == 0) return count == 1 ? Ints{rows} : Ints{rows, count};
    Shape shape = input.shape();
    shape[0] = 1;
    const auto symbolic = std::ranges::find_if_not(shape, &Dim::is_constant);
    if (symbolic != shape.end()) {
      *symbolic = 1;
      *symbolic = count / max(element_count(shape), 1);
    }
    if (element_count(shape) != count) {
      fail("\"{}\" is {}, which {} columns do not fill: {}{}.", input.name(), input, count,
           fmt::join(names.begin(), names.begin() + std::min<std::int64_t>(count, 12), ", "),
           count > 12 ? ", ..." : "");
    }
    shape[0] = rows;
    return to_ints(shape);
  }

  const Graph& model_;
  std::vector<const TableInput*> inputs_;
  const TableOptions& options_;
  io::Table table_;
};

}  // namespace

std::vector<std::string> class_labels(const Graph& model, std::string_view input) {
  return remembered(model.metadata(), classes_key, input);
}

std::vector<Dataset::Column> load_tables(Graph& model, const std::vector<TableInput>& inputs,
                                         const TableOptions& options) {
  if (options.decimal && options.decimal != '.' && options.decimal != ',')
    fail("decimal must be '.' or ','.");
  Metadata metadata = model.metadata();
  std::vector<Dataset::Column> columns(inputs.size());
  std::vector<bool> is_read(inputs.size());
  for (std::size_t first = 0; first < inputs.size(); ++first) {
    if (is_read[first]) continue;
    const std::filesystem::path& file = inputs[first].file;
    std::vector<const TableInput*> sharing;
    for (std::size_t i = first; i < inputs.size(); ++i) {
      std::error_code unreadable;
      if (i > first && !std::filesystem::equivalent(file, inputs[i].file, unreadable)) continue;
      sharing.push_back(&inputs[i]);
      is_read[i] = true;
    }
    io::with_path(file, [&] {
      const TableFeeder feeder(model, sharing, options);
      for (const TableInput* input : sharing)
        columns[input - inputs.data()] = {input->name, feeder.read(*input, metadata),
                                          file.string()};
    });
  }
  if (options.remember) model.set_metadata(std::move(metadata));
  return columns;
}

}  // namespace pullback
