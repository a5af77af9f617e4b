// Finding, binding and replacing the symbols in shapes and attributes.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// The symbols that an attribute takes from the graph around it.
std::vector<std::string> symbols_of(const Attr& attr);
/// Those of a shape and its contents, and those of a node's inputs, attributes and results. One may
/// be listed twice.
std::vector<std::string> symbols_of(const Type& type);
std::vector<std::string> symbols_of(const Node& node);

/// Those of a graph that none of its nodes computes.
std::vector<std::string> given_symbols(const Graph& graph);

/// Whether one of the graph's nodes, from the one with this number on, computes the extent.
bool is_computed(const Graph& graph, const Dim& extent, std::size_t first_node = 0);

Shape substitute(const Shape& shape, const Bindings& bindings);
Attr substitute(const Attr& attr, const Bindings& bindings);

/// A declared input, and the shape of what it is given.
struct ShapeMatch {
  Var input;
  Shape given;
};

/// The values for which each input has the shape that it is given. Throws if there are none.
Bindings match_shapes(std::span<const ShapeMatch> matches);

}  // namespace pullback
