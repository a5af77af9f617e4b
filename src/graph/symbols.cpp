#include "graph/symbols.hpp"

#include <algorithm>

#include "graph/copy.hpp"
#include "graph/format.hpp"

namespace pullback {
namespace {

void add_symbols(std::vector<std::string>& names, const Shape& dims) {
  for (const Dim& dim : dims) {
    if (!dim.is_constant()) std::ranges::move(dim.symbols(), std::back_inserter(names));
  }
}

// Binds the one unknown symbol of `declared`, if that has the form a*n + b.
bool solve_extent(const Dim& declared, const Dim& given, Bindings& bindings) {
  if (declared.is_constant() || declared.is_symbol()) return false;
  std::vector<std::string> unknown = declared.symbols();
  std::erase_if(unknown, [&](const std::string& name) { return bindings.contains(name); });
  if (unknown.size() != 1) return false;
  const auto at = [&](const Dim& value) {
    Bindings trial = bindings;
    trial[unknown[0]] = value;
    return declared.substitute(trial);
  };
  const Dim symbol(unknown[0]);
  const Dim offset = declared.substitute({{unknown[0], 1}});
  const Dim slope = declared.substitute({{unknown[0], 2}}) - offset;
  if (slope == 0 || declared != slope * (symbol - 1) + offset) return false;
  // With m = 0, n*m says nothing about n.
  const Dim bound_slope = at(1) - at(0);
  if (bound_slope == 0) return false;
  bindings[unknown[0]] = max((given - at(0)) / bound_slope, 0);
  return true;
}

}  // namespace

std::vector<std::string> symbols_of(const Attr& attr) {
  std::vector<std::string> names;
  if (const auto* dim = std::get_if<Dim>(&attr.value())) return dim->symbols();
  if (const auto* body = std::get_if<Subgraph>(&attr.value())) return given_symbols(**body);
  if (const auto* dims = std::get_if<Shape>(&attr.value())) add_symbols(names, *dims);
  return names;
}

std::vector<std::string> symbols_of(const Type& type) {
  std::vector<std::string> names;
  add_symbols(names, type.shape);
  if (type.contents) add_symbols(names, *type.contents);
  return names;
}

std::vector<std::string> symbols_of(const Node& node) {
  std::vector<std::string> names;
  for (const Attr& attr : Access::data(node).attrs)
    std::ranges::move(symbols_of(attr), std::back_inserter(names));
  for (const std::span<const Var> variables : {node.inputs(), node.outputs()}) {
    for (const Var each : variables) {
      if (each.exists()) std::ranges::move(symbols_of(each.type()), std::back_inserter(names));
    }
  }
  return names;
}

std::vector<std::string> given_symbols(const Graph& graph) {
  std::vector<std::string> names;
  for (const auto& [name, node] : Access::data(graph).symbols) {
    if (node == detail::no_node) names.push_back(name);
  }
  return names;
}

bool is_computed(const Graph& graph, const Dim& extent, std::size_t first_node) {
  return std::ranges::any_of(extent.symbols(), [&](const std::string& symbol) {
    const std::uint32_t node = Access::data(graph).symbols.at(symbol);
    return node != detail::no_node && node >= first_node;
  });
}

Shape substitute(const Shape& shape, const Bindings& bindings) {
  Shape result = shape;
  for (Dim& dim : result) dim = dim.substitute(bindings);
  return result;
}

Attr substitute(const Attr& attr, const Bindings& bindings) {
  if (bindings.empty()) return attr;
  if (const auto* dim = std::get_if<Dim>(&attr.value())) return dim->substitute(bindings);
  if (const auto* dims = std::get_if<Shape>(&attr.value())) return substitute(*dims, bindings);
  Bindings used;
  for (const std::string& name : symbols_of(attr)) {
    if (const auto bound = bindings.find(name); bound != bindings.end()) used.insert(*bound);
  }
  if (used.empty()) return attr;
  const Graph& body = *std::get<Subgraph>(attr.value());
  Graph copy = empty_like(body);
  GraphCopier(body, copy, {.bindings = std::move(used)}).copy_model({});
  return std::make_shared<const Graph>(std::move(copy));
}

Bindings match_shapes(std::span<const ShapeMatch> matches) {
  Bindings bindings;
  std::map<std::string, Var> bound_by;
  for (const auto& [input, given] : matches) {
    if (given.size() != input.shape().size()) {
      fail("the input \"{}\" is {}, but it is given shape {}.", input.name(), input, given);
    }
    for (std::size_t axis = 0; axis < given.size(); ++axis) {
      if (!input.shape()[axis].is_symbol()) continue;
      const std::string name = to_string(input.shape()[axis]);
      if (bindings.try_emplace(name, given[axis]).second) bound_by[name] = input;
    }
  }
  for (bool progress = true; progress;) {
    progress = false;
    for (const auto& [input, given] : matches) {
      for (std::size_t axis = 0; axis < given.size(); ++axis) {
        progress = solve_extent(input.shape()[axis], given[axis], bindings) || progress;
      }
    }
  }
  for (const auto& [input, given] : matches) {
    for (std::size_t axis = 0; axis < given.size(); ++axis) {
      const Dim& declared = input.shape()[axis];
      if (is_equal(declared.substitute(bindings), given[axis]) != Truth::no) continue;
      std::string reasons;
      for (const std::string& name : declared.symbols()) {
        if (!bound_by.contains(name)) continue;
        reasons +=
            fmt::format(" \"{}\" makes {} = {}.", bound_by[name].name(), name, bindings[name]);
      }
      fail("the input \"{}\" is {}, but it is given shape {}.{}", input.name(), input, given,
           reasons);
    }
  }
  return bindings;
}

}  // namespace pullback
