#include "cli/feeds.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "cli/errors.hpp"
#include "cli/terminal.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

Columns read_argument(const std::string& argument, const std::vector<std::string>& input_names) {
  const std::size_t equals = argument.find('=');
  std::error_code unreadable;
  if (equals != std::string::npos && !std::filesystem::exists(argument, unreadable)) {
    const std::string name = argument.substr(0, equals);
    const std::string file = argument.substr(equals + 1);
    if (name.empty() || file.empty()) throw WrongCall("expected NAME=FILE, not \"{}\".", argument);
    if (!is_listed(input_names, name)) {
      fail("{}: there is no input \"{}\". {}.", file, name,
           input_names.empty() ? "The model takes none"
                               : fmt::format("The inputs are {}", fmt::join(input_names, ", ")));
    }
    return {{name, load_tensor(file), file}};
  }
  if (const std::string extension = std::filesystem::path(argument).extension().string();
      extension == ".npy" || extension == ".gz" || extension.ends_with("ubyte")) {
    throw WrongCall("{0} holds one tensor without a name. Say which input it is for: NAME={0}.",
                    argument);
  }
  Columns columns;
  for (const auto& [name, values] : load_tensors(argument)) {
    if (is_listed(input_names, name)) {
      columns.push_back({name, values, argument});
    } else {
      note(fmt::format("{}: \"{}\" is not an input, and is left out.", argument, name));
    }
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

Columns read_columns(const std::vector<std::string>& arguments,
                     const std::vector<std::string>& input_names) {
  Columns columns;
  for (const std::string& argument : arguments) {
    for (Dataset::Column& column : read_argument(argument, input_names)) {
      const auto earlier = std::ranges::find(columns, column.name, &Dataset::Column::name);
      if (earlier != columns.end()) {
        fail("the input \"{}\" is given twice, by {} and by {}.", column.name, earlier->source,
             column.source);
      }
      columns.push_back(std::move(column));
    }
  }
  return columns;
}

std::vector<std::string> names_of(const std::vector<Var>& variables) {
  std::vector<std::string> names;
  for (const Var variable : variables) names.push_back(variable.name());
  return names;
}

void FeedArguments::declare(CLI::App& app) {
  add_repeated(app, "-i,--input", files, "[NAME=]FILE",
               "An input from an npy or IDX file, or several from a safetensors file");
  dims.declare(app);
}

Feeds FeedArguments::read(std::vector<Var> inputs, const std::vector<Var>& optional_inputs) const {
  inputs.insert(inputs.end(), optional_inputs.begin(), optional_inputs.end());
  const Bindings asked = dims.bind(inputs);
  Feeds feeds;
  for (const Dataset::Column& column : read_columns(files, names_of(inputs))) {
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
