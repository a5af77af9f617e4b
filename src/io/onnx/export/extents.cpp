// Symbolic extents, as arithmetic on the shapes of the values that introduce their symbols.
#include "core/polynomial.hpp"
#include "graph/format.hpp"
#include "graph/symbols.hpp"
#include "io/onnx/export/scope.hpp"

// NOLINTBEGIN(misc-no-recursion): as deep as an expression, which is bounded.
namespace pullback::onnx::exporting {

// An input may have a symbol only within an expression, such as 2*n+1. Each such extent gets a
// symbol of its own, for which the others are solved as they are for a run.
void Scope::add_input_symbols() {
  std::vector<ShapeMatch> matches;
  for (const Var input : graph_.inputs()) {
    Shape given = input.shape();
    for (std::int64_t axis = 0; axis < input.rank(); ++axis) {
      if (given[axis].is_constant()) continue;
      for (const std::string& name : given[axis].symbols()) model_.input_symbols.insert(name);
      if (!given[axis].is_symbol())
        given[axis] = detail::Polynomial::symbol(fmt::format("{}.{}", matches.size(), axis));
      sources_.try_emplace(to_string(given[axis]), input.name(), axis);
    }
    matches.push_back({input, given});
  }
  solved_ = match_shapes(matches);
}

// A symbol that depends on data is a whole extent of the first result that has it.
void Scope::note_symbols(Var variable) {
  const Node node = variable.producer();
  // Expansions turn a list into extents by broadcasting a scalar, which need not happen.
  const bool is_list = Operators::of(node)->type == "Expand" && node.input().rank() == 0;
  for (std::int64_t axis = 0; axis < variable.rank(); ++axis) {
    if (!variable.dim(axis).is_symbol()) continue;
    const std::string name = to_string(variable.dim(axis));
    if (Access::data(graph_).symbols.at(name) != detail::no_node)
      sources_.try_emplace(name, (*this)[is_list ? node.input(1) : variable], axis, is_list);
  }
}

std::string Scope::symbol(const std::string& name) {
  if (const auto source = sources_.find(name); source != sources_.end()) {
    const auto& [value, index, is_list] = source->second;
    return is_list ? add("Gather", {value, integers({index})})
                   : add("Shape", {value}, {{"start", index}, {"end", index + 1}});
  }
  if (outer_ != nullptr) return outer_->dim(name);
  if (!solved_.contains(name)) fail("the shapes of the inputs do not tell the symbol {}.", name);
  return dim(solved_.at(name));
}

std::string Scope::operation(char kind, const Dim& left, const Dim& right) {
  const std::string a = dim(left);
  const std::string b = dim(right);
  if (kind == '<' || kind == '>') return add(kind == '<' ? "Min" : "Max", {a, b});
  if (kind == 'b') {
    const std::string list = add("Expand", {constant(Tensor::scalar(false)), a});
    return add("Shape", {add("Expand", {list, b})});
  }
  // Div rounds towards zero, and Mod has the sign of the divisor.
  if (is_less(min(left, right), 0) == Truth::no) return add("Div", {a, b});
  return add("Div", {add("Sub", {a, add("Mod", {a, b})}), b});
}

std::string Scope::polynomial(const Dim& extent) {
  const std::vector<detail::Term> terms = detail::Polynomial::of(extent);
  if (terms.size() > 1) {
    std::string total;
    for (const detail::Term& term : terms) {
      const std::string part = dim(detail::Polynomial::sum({term}));
      total = total.empty() ? part : add("Add", {total, part});
    }
    return total;
  }
  const auto& [coefficient, factors] = terms.front();
  if (coefficient == 1 && factors.size() == 1) {
    const detail::Atom& atom = *factors.front();
    return atom.operation == 's' ? symbol(atom.text)
                                 : operation(atom.operation, atom.left, atom.right);
  }
  std::string product = coefficient == 1 ? "" : integers({coefficient});
  for (const auto& atom : factors) {
    const std::string part = dim(detail::Polynomial::sum({{1, {atom}}}));
    product = product.empty() ? part : add("Mul", {product, part});
  }
  return product;
}

std::string Scope::dim(const Dim& extent) {
  if (extent.is_constant()) return integers({extent.value()});
  std::string& name = extents_[to_string(extent)];
  if (name.empty()) name = polynomial(extent);
  return name;
}

std::string Scope::integers(const Ints& items) {
  return constant(Tensor::from<std::int64_t>({std::ssize(items)}, items));
}

std::string Scope::dims(const Shape& items) {
  if (is_concrete(items)) return integers(to_ints(items));
  if (items.size() == 1) return dim(items.front());
  std::string& name = extents_[to_string(items)];
  if (!name.empty()) return name;
  std::vector<std::string> parts;
  for (const Dim& item : items) parts.push_back(dim(item));
  return name = add("Concat", std::move(parts), {{"axis", 0}});
}

}  // namespace pullback::onnx::exporting
// NOLINTEND(misc-no-recursion)
