// A variable has degree d if giving each row twice multiplies it by 2^d. A sum over the rows has
// degree 1, as has their number, so a mean has degree 0 however it is written.
#include "train/loss/loss_terms.hpp"

#include <optional>
#include <set>
#include <unordered_map>

#include "graph/data.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/symbols.hpp"
#include "pullback/ops/math.hpp"
#include "train/loss/same_elements.hpp"

namespace pullback {
namespace {

bool adds_elements_up(const Node& node) {
  if (is_one_of(node, {op::sum, op::count_nonzero})) return true;
  const std::vector<AttrSpec>& schema = node.op().attrs;
  return std::ranges::find(schema, "reduction", &AttrSpec::name) != schema.end() &&
         node.attr("reduction") == Attr("sum");
}

bool is_product(const Node& node) {
  return is_one_of(node, {op::mul, op::matmul, op::dot, op::einsum, op::tensordot});
}

bool is_linear_in_its_input(const Node& node) {
  return keeps_elements(node) || is_one_of(node, {op::neg, op::sum, op::mean});
}

class LossAnalysis {
 public:
  LossAnalysis(Var loss, const std::vector<Var>& inputs) : graph_(loss.graph()) {
    for (const Var input : inputs) {
      if (input.rank() == 0) continue;
      for (const std::string& symbol : input.dim(0).symbols()) row_symbols_.insert(symbol);
    }
    const std::vector<bool> live = live_variables(graph_, {&loss, 1});
    for (const Node& node : graph_.nodes()) {
      if (!live[Access::id(node.output())]) continue;
      for (const Var output : node.outputs()) degrees_[output] = degree_of_result(node, output);
      if (!degree(node.output()) && !has_rows(node.output())) split(node);
    }
  }

  bool rows_are_fixed() const { return row_symbols_.empty(); }

  // Both are none if it is no such sum.
  LossTerms terms(Var x) const {
    if (degree(x) == 0) return {.averaged = x};
    if (degree(x) == 1) return {.summed = x};
    const auto known = mixed_.find(x);
    return known == mixed_.end() ? LossTerms() : known->second;
  }

 private:
  using Degree = std::optional<std::int64_t>;

  Degree degree(Var x) const {
    const auto known = degrees_.find(x);
    return known == degrees_.end() ? 0 : known->second;
  }

  bool counts_rows(const Dim& dim) const {
    return std::ranges::any_of(
        dim.symbols(), [&](const std::string& symbol) { return row_symbols_.contains(symbol); });
  }

  // As the number of the rows that a mask selects does.
  bool depends_on_values(const Dim& dim) const { return is_computed(graph_, dim); }

  bool has_rows(Var x) const {
    if (!x.exists() || x.rank() == 0) return false;
    return depends_on_values(x.dim(0)) ||
           std::ranges::any_of(x.shape(), [&](const Dim& dim) { return counts_rows(dim); });
  }

  Degree degree_of_extents(const std::vector<Dim>& extents) const {
    if (std::ranges::any_of(extents, [&](const Dim& dim) { return depends_on_values(dim); }))
      return std::nullopt;
    if (std::ranges::none_of(extents, [&](const Dim& dim) { return counts_rows(dim); })) return 0;
    return extents.size() == 1 ? Degree(1) : std::nullopt;
  }

  // Before any sum over the rows that the node makes itself.
  Degree degree_of_elements(const Node& node, Var output) const {
    const Degree a = degree(node.input(0)), b = degree(node.input(1));
    if (is_linear_in_its_input(node)) return a;
    if (is_one_of(node, {op::add, op::sub})) return a == b ? a : std::nullopt;
    if (node.is(op::div)) return a && b ? Degree(*a - *b) : std::nullopt;
    std::int64_t total = 0;
    for (const Var input : node.inputs()) {
      const bool is_shape = input.exists() && input.type().contents && has_rows(output);
      if (is_shape || degree(input) == 0) continue;
      constexpr std::int64_t most = 8;
      if (!is_product(node) || !degree(input) || std::abs(*degree(input)) > most) return {};
      total += *degree(input);
    }
    return total;
  }

  Degree degree_of_result(const Node& node, Var output) const {
    if (output.type().contents) return degree_of_extents(*output.type().contents);
    const Degree own = degree_of_elements(node, output);
    const bool loses_rows =
        !has_rows(output) && std::ranges::any_of(node.inputs(), [&](Var x) { return has_rows(x); });
    if (!own || !loses_rows) return own;
    if (adds_elements_up(node) || is_product(node)) return *own + 1;
    return is_one_of(node, {op::shape_of, op::numel}) ? std::nullopt : own;
  }

  // Keeps the terms apart through a node that is linear in them, as in sum + 0.01 * penalty.
  void split(const Node& node) {
    if (is_one_of(node, {op::add, op::sub})) return split_sum(node);
    const bool scales = is_one_of(node, {op::mul, op::div});
    if (!scales && !is_linear_in_its_input(node)) return;
    const std::size_t position = node.is(op::mul) && degree(node.input(0)) == 0 ? 1 : 0;
    const auto parts = mixed_.find(node.input(position));
    if (parts == mixed_.end() || (scales && degree(node.input(1 - position)) != 0)) return;
    const auto again = [&](Var term) {
      std::vector<Var> inputs(node.inputs().begin(), node.inputs().end());
      inputs[position] = term;
      return apply_op(node.op().name, inputs, node.attrs());
    };
    const LossTerms result = {again(parts->second.summed), again(parts->second.averaged)};
    mixed_[node.output()] = result;
  }

  void split_sum(const Node& node) {
    if (node.input(0).shape() != node.input(1).shape()) return;
    const LossTerms a = terms(node.input(0)), b = terms(node.input(1));
    for (const LossTerms& each : {a, b}) {
      if (!each.summed.exists() && !each.averaged.exists()) return;
    }
    const auto combine = [&](Var x, Var y) {
      if (!y.exists()) return x;
      if (node.is(op::sub)) y = -y;
      return x.exists() ? x + y : y;
    };
    mixed_[node.output()] = {combine(a.summed, b.summed), combine(a.averaged, b.averaged)};
  }

  const Graph& graph_;
  std::set<std::string> row_symbols_;
  std::unordered_map<Var, Degree> degrees_;
  std::unordered_map<Var, LossTerms> mixed_;
};

// Where the number of rows is fixed, dividing by it looks like any other scaling. So only the last
// op can show a sum, by adding up all that it is given.
bool is_plain_sum(Var loss, const std::vector<Var>& inputs) {
  if (inputs.empty() || inputs.front().rank() == 0) return false;
  const Node node = loss.producer();
  return node && adds_elements_up(node) && node.input().rank() > 0 &&
         node.input().dim(0) == inputs.front().dim(0);
}

}  // namespace

LossTerms terms_of(Var loss, const std::vector<Var>& inputs) {
  const LossAnalysis analysis(loss, inputs);
  if (analysis.rows_are_fixed()) {
    return is_plain_sum(loss, inputs) ? LossTerms{.summed = loss} : LossTerms{.averaged = loss};
  }
  const LossTerms terms = analysis.terms(loss);
  return terms.summed.exists() ? terms : LossTerms{.averaged = loss};
}

Var summed_or_zero(const LossTerms& terms) {
  if (terms.summed.exists()) return terms.summed;
  return terms.averaged.graph().constant(Tensor::scalar(0.0));
}

}  // namespace pullback
