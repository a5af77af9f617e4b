#include "cli/arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "cli/errors.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

std::optional<std::int64_t> parse_integer(const std::string& text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace

CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& form, const std::string& description) {
  return app.add_option(name, values, description)->type_name(form)->allow_extra_args(false);
}

CLI::Validator at_least(std::int64_t least) {
  const auto check = [least](std::string& text) {
    const std::optional<std::int64_t> value = parse_integer(text);
    if (!value || *value < least) {
      return fmt::format("expected an integer of at least {}, not \"{}\".", least, text);
    }
    // CLI11 would read a leading zero as octal.
    text = std::to_string(*value);
    return std::string();
  };
  return {check, ""};
}

void add_threads(CLI::App& app, int& threads) {
  app.add_option("--threads", threads, "Threads to use (default: every processor)")
      ->type_name("N")
      ->transform(at_least(0));
}

void ModelArgument::declare(CLI::App& app) {
  app.add_option("MODEL", path, "A .json or .safetensors model")->type_name("FILE")->required();
  app.add_option("--seed", seed, "Decides all that is random (default: the model's own seed)")
      ->type_name("N")
      ->transform(at_least(0));
}

Graph ModelArgument::load() const { return load_model(path, {.seed = seed}); }

const std::vector<Var>& ModelArgument::outputs(const Graph& graph) const {
  if (graph.outputs().empty()) fail("{}: the model has no \"outputs\".", path);
  return graph.outputs();
}

Var ModelArgument::variable(const Graph& graph, const std::string& name) const {
  return about(path, [&] { return graph[name]; });
}

void DimArguments::declare(CLI::App& app) {
  add_repeated(app, "--dim", assignments, "NAME=SIZE", "The size of a symbolic extent");
}

Bindings DimArguments::bind(const std::vector<Var>& inputs) const {
  const std::vector<std::string> symbols = symbols_of(inputs);
  Bindings dims;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const std::string name = assignment.substr(0, equals);
    const std::optional<std::int64_t> size =
        equals == std::string::npos ? std::nullopt : parse_integer(assignment.substr(equals + 1));
    if (!size || *size < 0) {
      throw WrongCall("--dim: expected NAME=SIZE, such as batch=64, not \"{}\".", assignment);
    }
    if (std::ranges::find(symbols, name) == symbols.end()) {
      throw WrongCall("--dim: the model's inputs have no extent \"{}\". {}.", name,
                      symbols.empty() ? "Their shapes are fixed"
                                      : fmt::format("They have {}", fmt::join(symbols, ", ")));
    }
    if (!dims.emplace(name, *size).second) throw WrongCall("--dim: \"{}\" is given twice.", name);
  }
  return dims;
}

std::vector<std::string> symbols_of(const std::vector<Var>& variables) {
  std::set<std::string> symbols;
  for (const Var variable : variables) {
    for (const Dim& dim : variable.shape()) {
      for (const std::string& symbol : dim.symbols()) symbols.insert(symbol);
    }
  }
  return {symbols.begin(), symbols.end()};
}

Shape bound_shape(Var variable, const Bindings& dims) {
  Shape shape = variable.shape();
  for (Dim& dim : shape) dim = dim.substitute(dims);
  return shape;
}

}  // namespace pullback::cli
