#include "cli/arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "cli/errors.hpp"
#include "cli/limit_arguments.hpp"
#include "cli/terminal.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {

CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& form, const std::string& description) {
  return app.add_option(name, values, description)->type_name(form)->allow_extra_args(false);
}

CLI::Validator at_least(std::int64_t least) {
  const auto check = [least](std::string& text) {
    const std::optional<std::int64_t> value = parse_number<std::int64_t>(text);
    if (!value || *value < least) {
      return fmt::format("expected an integer of at least {}, not \"{}\".", least, text);
    }
    // CLI11 would read a leading zero as octal.
    text = std::to_string(*value);
    return std::string();
  };
  return {check, ""};
}

CLI::Option* add_output(CLI::App& app, std::string& path, const std::string& description) {
  return app.add_option("-o,--output", path, description)->type_name("FILE");
}

void add_weights(CLI::App& app, std::string& path) {
  app.add_option("--weights", path,
                 "Keep the stored values in this file beside a .json or .onnx model")
      ->type_name("FILE");
}

void add_threads(CLI::App& app, int& threads) {
  app.add_option("--threads", threads, "Threads to use (default: every processor)")
      ->type_name("N")
      ->transform(at_least(0));
}

void ModelArgument::declare(CLI::App& app) {
  app.add_option("MODEL", path, "A .json, .safetensors or .onnx model")
      ->type_name("FILE")
      ->required();
  app.add_option("--seed", seed, "Decides all that is random (default: the model's own seed)")
      ->type_name("N")
      ->transform(at_least(0));
  add_limits(app);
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
        equals == std::string::npos ? std::nullopt
                                    : parse_number<std::int64_t>(assignment.substr(equals + 1));
    if (!size || *size < 0) {
      throw WrongCall("--dim: expected NAME=SIZE, such as batch=64, not \"{}\".", assignment);
    }
    if (std::ranges::find(symbols, name) == symbols.end()) {
      fail("--dim: the model's inputs have no extent \"{}\". {}.", name,
           symbols.empty() ? "Their shapes are fixed"
                           : fmt::format("They have {}", fmt::join(symbols, ", ")));
    }
    if (!dims.emplace(name, *size).second) throw WrongCall("--dim: \"{}\" is given twice.", name);
  }
  return dims;
}

Bindings with_defaults(Bindings sizes, const std::vector<Var>& inputs, std::int64_t size) {
  for (const std::string& symbol : symbols_of(inputs)) {
    if (!sizes.emplace(symbol, size).second) continue;
    note(fmt::format("Taking {0} = {1}. Change that with --dim {0}=SIZE.", symbol, size));
  }
  return sizes;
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
