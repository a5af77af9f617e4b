#include "pullback/attr.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "graph/data.hpp"
#include "graph/format.hpp"

namespace pullback {
namespace {

bool same_bits(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

// The same variables and nodes in the same order, whatever their names.
bool same_structure(const Graph& first, const Graph& second) {
  const auto same_place = [](Var a, Var b) {
    return a.exists() == b.exists() && Access::id(a) == Access::id(b);
  };
  const auto same_variable = [](const detail::VarData& a, const detail::VarData& b) {
    return a.kind == b.kind && a.node == b.node && a.type.dtype == b.type.dtype &&
           a.type.shape == b.type.shape && (!a.storage || a.storage->value == b.storage->value);
  };
  const auto same_node = [&](const detail::NodeData& a, const detail::NodeData& b) {
    return a.op == b.op && a.attrs == b.attrs && std::ranges::equal(a.inputs, b.inputs, same_place);
  };
  const GraphData& a = Access::data(first);
  const GraphData& b = Access::data(second);
  const auto same_items = [](const auto& these, const auto& those, const auto& same) {
    std::size_t i = 0;
    while (i < these.size() && i < those.size() && same(these[i], those[i])) ++i;
    return i == these.size() && i == those.size();
  };
  return &a == &b || (same_items(a.variables, b.variables, same_variable) &&
                      same_items(a.nodes, b.nodes, same_node) &&
                      std::ranges::equal(a.outputs, b.outputs, same_place));
}

}  // namespace

Attr::Attr() = default;
Attr::Attr(bool value) : value_(value) {}
Attr::Attr(double value) : value_(value) {}
Attr::Attr(const char* value) : value_(std::string(value)) {}
Attr::Attr(std::string value) : value_(std::move(value)) {}
Attr::Attr(DType value) : value_(value) {}
Attr::Attr(Dim value) : value_(std::move(value)) {}
Attr::Attr(Ints value) : value_(std::move(value)) {}
Attr::Attr(std::vector<double> value) : value_(std::move(value)) {}
Attr::Attr(Shape value) : value_(std::move(value)) {}
Attr::Attr(Subgraph value) : value_(value ? Value(std::move(value)) : Value()) {}
Attr::Attr(Value value) : value_(std::move(value)) {}
Attr::Attr(const Attr& other) = default;
Attr::Attr(Attr&& other) noexcept = default;
Attr& Attr::operator=(const Attr& other) = default;
Attr& Attr::operator=(Attr&& other) noexcept = default;
Attr::~Attr() = default;

bool Attr::operator==(const Attr& other) const {
  if (value_.index() != other.value_.index()) return false;
  return std::visit(
      [&]<class T>(const T& mine) {
        const T& theirs = std::get<T>(other.value_);
        if constexpr (std::is_same_v<T, double>) {
          return same_bits(mine, theirs);
        } else if constexpr (std::is_same_v<T, std::vector<double>>) {
          return std::ranges::equal(mine, theirs, same_bits);
        } else if constexpr (std::is_same_v<T, Subgraph>) {
          return same_structure(*mine, *theirs);
        } else {
          return mine == theirs;
        }
      },
      value_);
}

std::string to_string(const Attr& attr) {
  return std::visit(
      []<class T>(const T& value) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "none";
        } else if constexpr (std::is_same_v<T, std::string>) {
          return fmt::format("\"{}\"", value);
        } else if constexpr (std::is_same_v<T, std::vector<double>>) {
          return fmt::format("[{}]", fmt::join(value, ", "));
        } else if constexpr (std::is_same_v<T, Subgraph>) {
          return fmt::format("a graph of {} nodes", Access::data(*value).nodes.size());
        } else if constexpr (std::is_same_v<T, Attr::Choice>) {
          return fmt::format("enumerator {}", value.index);
        } else {
          return fmt::format("{}", value);
        }
      },
      attr.value());
}

}  // namespace pullback
