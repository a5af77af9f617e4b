#include "cli/feeds.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "cli/errors.hpp"
#include "cli/outputs.hpp"
#include "cli/terminal.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_table(const std::filesystem::path& file) {
  const std::string extension = lower_case_extension(file);
  return extension == ".csv" || extension == ".tsv";
}

Columns read_named_tensors(const std::filesystem::path& path,
                           const std::vector<std::string>& input_names) {
  const std::string file = path.string(), extension = lower_case_extension(path);
  if (extension == ".npy" || extension == ".gz" || extension.ends_with("ubyte")) {
    throw WrongCall("{0} holds one tensor without a name. Say which input it is for: NAME={0}.",
                    file);
  }
  if (is_table(path)) {
    throw WrongCall("{0} is a table. Say which input its columns are for: NAME={0}[:COLUMN,...].",
                    file);
  }
  Columns columns;
  Metadata metadata;
  for (const auto& [name, values] : load_tensors(path, &metadata)) {
    if (is_listed(input_names, name)) {
      columns.push_back({name, values, file});
    } else {
      note(fmt::format("{}: \"{}\" is not an input, and is left out.", file, name));
    }
  }
  for (const auto& [name, why_left_out] : metadata) {
    if (extension == ".npz" && is_listed(input_names, name))
      fail("{}: \"{}\": {}", file, name, why_left_out);
  }
  return columns;
}

// Integers are 0 or 1, which suits labels, indices and masks alike.
Tensor draw(Var input, const Bindings& dims, std::uint64_t seed) {
  const Ints shape = to_ints(bound_shape(input, dims));
  if (is_floating(input.dtype())) {
    return initialize(init::normal(), input.dtype(), shape, seed, input.name());
  }
  const Tensor values = initialize(init::uniform({.high = 2}), float64, shape, seed, input.name());
  return values.cast(uint8).cast(input.dtype());
}

}  // namespace

TableInput parse_data_argument(const std::string& argument) {
  const auto exists = [](const std::string& file) {
    std::error_code unreadable;
    return std::filesystem::exists(file, unreadable);
  };
  const std::size_t equals = argument.find('=');
  const bool is_named = equals != std::string::npos && !exists(argument);
  const std::string rest = is_named ? argument.substr(equals + 1) : argument;
  if (is_named && (equals == 0 || rest.empty()))
    throw WrongCall("expected NAME=FILE, not \"{}\".", argument);
  TableInput input{is_named ? argument.substr(0, equals) : "", rest};
  for (std::size_t colon = 0; !exists(rest) && (colon = rest.find(':', colon)) != std::string::npos;
       ++colon) {
    if (!is_table(rest.substr(0, colon))) continue;
    input.file = rest.substr(0, colon);
    for (const auto name : std::views::split(std::string_view(rest).substr(colon + 1), ','))
      input.columns.emplace_back(name.begin(), name.end());
    break;
  }
  return input;
}

void add_decimal(CLI::App& app, std::optional<char>& mark) {
  app.add_option_function<std::string>(
         "--decimal", [&mark](const std::string& word) { mark = word == "point" ? '.' : ','; },
         "The decimal mark of CSV files, point or comma, where no cell tells what 1,234 means")
      ->type_name("MARK")
      ->transform(CLI::IsMember({"point", "comma"}, CLI::ignore_case).description(""));
}

Columns read_columns(const std::vector<std::string>& arguments,
                     const std::vector<std::string>& input_names, Graph& model,
                     const TableOptions& options) {
  Columns columns;
  const auto add = [&](const Columns& more) {
    for (const Dataset::Column& column : more) {
      const auto earlier = std::ranges::find(columns, column.name, &Dataset::Column::name);
      if (earlier != columns.end()) {
        fail("the input \"{}\" is given twice, by {} and by {}.", column.name, earlier->source,
             column.source);
      }
      columns.push_back(column);
    }
  };
  std::vector<TableInput> tables;
  for (const std::string& argument : arguments) {
    const TableInput input = parse_data_argument(argument);
    if (input.name.empty()) {
      add(read_named_tensors(input.file, input_names));
    } else if (!is_listed(input_names, input.name)) {
      fail("{}: there is no input \"{}\". {}.", input.file.string(), input.name,
           input_names.empty() ? "The model takes none"
                               : fmt::format("The inputs are {}", fmt::join(input_names, ", ")));
    } else if (is_table(input.file)) {
      tables.push_back(input);
    } else {
      add({load_column(input.name, input.file)});
    }
  }
  if (!tables.empty()) add(load_tables(model, tables, options));
  return columns;
}

std::vector<std::string> names_of(const std::vector<Var>& variables) {
  std::vector<std::string> names;
  for (const Var variable : variables) names.push_back(variable.name());
  return names;
}

void FeedArguments::declare(CLI::App& app) {
  add_repeated(app, "-i,--input", files, "[NAME=]FILE",
               "An input from an npy or IDX file or from FILE.csv[:COLUMN,...], or several from "
               "safetensors or npz");
  add_decimal(app, decimal);
  dims.declare(app);
}

Feeds FeedArguments::read(std::vector<Var> inputs, const std::vector<Var>& optional_inputs) const {
  inputs.insert(inputs.end(), optional_inputs.begin(), optional_inputs.end());
  const Bindings asked = dims.bind(inputs);
  Feeds feeds;
  Graph none;
  Graph& model = inputs.empty() ? none : inputs.front().graph();
  for (const Dataset::Column& column :
       read_columns(files, names_of(inputs), model, {.decimal = decimal, .remember = false})) {
    const Var input = *std::ranges::find(inputs, column.name, &Var::name);
    about(column.source, [&] {
      feeds.push_back({input, about(fmt::format("input \"{}\"", column.name),
                                    [&] { return convert_data(column.values, input.dtype()); })});
      for (const auto& [symbol, size] : bind_dims(feeds)) {
        if (asked.contains(symbol) && asked.at(symbol) != size) {
          fail("\"{}\" has {} = {}, but --dim gives {}.", column.name, symbol, to_string(size),
               to_string(asked.at(symbol)));
        }
      }
    });
  }
  return feeds;
}

Feeds FeedArguments::read_or_draw(const std::vector<Var>& inputs,
                                  const std::vector<Var>& optional_inputs,
                                  std::int64_t default_size, std::uint64_t seed) const {
  const Feeds given = read(inputs, optional_inputs);
  Bindings sizes = dims.bind(inputs);
  sizes.merge(bind_dims(given));
  sizes = with_defaults(sizes, inputs, default_size);
  Feeds feeds;
  for (const Var input : inputs) {
    const auto feed = std::ranges::find(given, input, &Feed::input);
    feeds.push_back(feed != given.end() ? *feed : Feed{input, draw(input, sizes, seed)});
  }
  for (const Feed& feed : given) {
    if (feed.input.kind() != VarKind::input) feeds.push_back(feed);
  }
  return feeds;
}

}  // namespace pullback::cli
