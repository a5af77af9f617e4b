// Arguments that several subcommands take.
#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pullback/graph.hpp"

namespace pullback::cli {

/// Adds a subcommand. `Command` has `declare(CLI::App&)`, which binds options to its members, and
/// `execute()`.
template <class Command>
void add_command(CLI::App& program, const std::string& name, const std::string& description) {
  const auto command = std::make_shared<Command>();
  CLI::App& app = *program.add_subcommand(name, description);
  command->declare(app);
  app.callback([command] { command->execute(); });
}

/// An option that is repeated, with one value each time, so that it never swallows a file name.
CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& form, const std::string& description);

/// None unless all of the text is a decimal number of that type.
template <class Number>
std::optional<Number> parse_number(const std::string& text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

/// Accepts a decimal integer of at least `least`.
CLI::Validator at_least(std::int64_t least);

CLI::Option* add_output(CLI::App& app, std::string& path, const std::string& description);
void add_weights(CLI::App& app, std::string& path);
void add_threads(CLI::App& app, int& threads);

/// MODEL, --seed and --limit.
struct ModelArgument {
  std::string path;
  std::optional<std::uint64_t> seed;

  void declare(CLI::App& app);
  Graph load() const;
  /// The graph's outputs. Throws if it declares none.
  const std::vector<Var>& outputs(const Graph& graph) const;
  /// The variable of that name.
  Var variable(const Graph& graph, const std::string& name) const;
};

/// --dim NAME=SIZE.
struct DimArguments {
  std::vector<std::string> assignments;

  void declare(CLI::App& app);
  /// Throws for a name that is no symbol of these inputs.
  Bindings bind(const std::vector<Var>& inputs) const;
};

/// `sizes`, and with a note `size` for each other symbol of the inputs.
Bindings with_defaults(Bindings sizes, const std::vector<Var>& inputs, std::int64_t size);

/// The symbols in the shapes of these variables, sorted.
std::vector<std::string> symbols_of(const std::vector<Var>& variables);

/// The shape of a variable, with the bound symbols replaced.
Shape bound_shape(Var variable, const Bindings& dims);

}  // namespace pullback::cli
