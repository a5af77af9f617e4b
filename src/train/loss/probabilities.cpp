#include "train/loss/probabilities.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "core/fail.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/permutation.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/math.hpp"
#include "train/loss/same_elements.hpp"

namespace pullback {
namespace {

bool permutes_axes(const Node& node) {
  return is_one_of(node, {op::permute, op::transpose, op::swap_axes, op::move_axes});
}

// The nodes at the end of a model that keep every element, from the first to the last, and what
// they start from.
struct Rearrangement {
  explicit Rearrangement(Var output) : source(output) {
    while (keeps_elements(source.producer()) || permutes_axes(source.producer())) {
      nodes.push_back(source.producer());
      source = source.producer().input();
    }
    std::ranges::reverse(nodes);
  }

  // The same on another variable of the source's shape, without the rounding of casts.
  Var applied_to(Var x) const {
    for (const Node& node : nodes) {
      if (node.is(op::cast)) continue;
      std::vector<Var> inputs(node.inputs().begin(), node.inputs().end());
      inputs.front() = x;
      x = apply_op(node.op().name, inputs, node.attrs());
    }
    return x;
  }

  // Where an axis of the source ends up, unless it is split or merged.
  std::optional<std::int64_t> destination_of(std::int64_t axis) const {
    std::optional<std::int64_t> place = axis;
    for (const Node& node : nodes) {
      if (place) place = permutes_axes(node) ? permuted(node, *place) : reshaped(node, *place);
    }
    return place;
  }

  Var source;
  std::vector<Node> nodes;

 private:
  static std::optional<std::int64_t> permuted(const Node& node, std::int64_t axis) {
    const std::optional<Ints> order =
        ops::permutation_of(node.is(op::permute) ? node.output() : node.op().expand(node).front());
    if (!order) return std::nullopt;
    return std::ranges::find(*order, axis) - order->begin();
  }

  static std::optional<std::int64_t> reshaped(const Node& node, std::int64_t axis) {
    const auto stride = [](Var x, std::int64_t of) {
      return element_count(Shape(x.shape().begin() + of + 1, x.shape().end()));
    };
    const Var from = node.input(), to = node.output();
    for (std::int64_t place = to.rank() - 1; place >= 0; --place) {
      if (to.dim(place) == from.dim(axis) && stride(to, place) == stride(from, axis)) return place;
    }
    return std::nullopt;
  }
};

// The softmax or log_softmax that computes x, or whose result x is the other form of.
Node softmax_behind(Var x) {
  const Node node = x.producer();
  if (is_one_of(node, {op::softmax, op::log_softmax})) return node;
  if (!is_one_of(node, {op::exp, op::log})) return {};
  const Node inner = node.input().producer();
  return inner.is(node.is(op::exp) ? op::log_softmax : op::softmax) ? inner : Node();
}

// Upper bounds of the variables that are made of probabilities, and are not negative.
class ProbabilityBounds {
 public:
  static constexpr double none = std::numeric_limits<double>::infinity();

  explicit ProbabilityBounds(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const double bound = of_results(node);
      if (!(bound < none)) continue;
      for (const Var output : node.outputs()) bounds_[output] = bound;
    }
  }

  double of(Var x) const {
    const auto known = bounds_.find(x);
    return known == bounds_.end() ? none : known->second;
  }

 private:
  // The value of a constant with one element, if that is not negative.
  static double number(Var x) {
    if (!x.exists()) return none;
    x = Rearrangement(x).source;
    const bool is_number = x.kind() == VarKind::constant && x.value().size() == 1;
    return is_number && x.value().item() >= 0 ? x.value().item() : none;
  }

  // exp(x) / sum(exp(x)), or 1 / (1 + exp(x)).
  static bool is_written_out(const Node& quotient) {
    const Node below = Rearrangement(quotient.inputs().back()).source.producer();
    const auto is_power = [](Var x) { return x.producer().is(op::exp); };
    if (below.is(op::sum)) {
      return quotient.is(op::div) && is_power(quotient.input()) && is_power(below.input()) &&
             quotient.input().producer().input() == below.input().producer().input();
    }
    const auto is_one = [](Var x) { return number(x) == 1; };
    return below.is(op::add) && (quotient.is(op::reciprocal) || is_one(quotient.input())) &&
           std::ranges::any_of(below.inputs(), is_one) &&
           std::ranges::any_of(below.inputs(), is_power);
  }

  // Probabilities over their sum, which may be kept from 0 by a choice or a term.
  bool is_renormalized(const Node& quotient) const {
    const auto is_total = [&](Var x) {
      const Node node = x.exists() ? Rearrangement(x).source.producer() : Node();
      return node.is(op::sum) && of(node.input()) < none;
    };
    const Node below = quotient.input(1).producer();
    return of(quotient.input()) < none &&
           (is_total(quotient.input(1)) || (is_one_of(below, {op::add, op::where}) &&
                                            std::ranges::any_of(below.inputs(), is_total)));
  }

  double of_results(const Node& node) const {
    if (is_one_of(node, {op::softmax, op::sigmoid, op::hard_sigmoid})) return 1;
    if (node.is(op::exp) && softmax_behind(node.output())) return 1;
    if (is_one_of(node, {op::div, op::reciprocal}) && is_written_out(node)) return 1;
    const Var a = node.input(0), b = node.input(1);
    if (node.is(op::div) && is_renormalized(node)) return 1;
    if (node.is(op::cast) && a.dtype() == boolean) return 1;
    if (keeps_elements(node) || permutes_axes(node) ||
        is_one_of(node, {op::abs, op::slice, op::narrow, op::gather, op::take_along_axis, op::split,
                         op::unstack, op::mean, op::max, op::min, op::global_average_pool,
                         op::global_max_pool, op::average_pool, op::max_pool, op::resize})) {
      return of(a);
    }
    if (node.is(op::clip)) return !b.exists() || number(b) < 1 ? of(a) : none;
    if (is_one_of(node, {op::concat, op::stack, op::maximum, op::minimum})) {
      double bound = 0;
      for (const Var input : node.inputs()) bound = std::max(bound, of(input));
      return bound;
    }
    if (node.is(op::add)) return of(a) + of(b);
    if (node.is(op::sub)) return number(a) == 1 && of(b) <= 1 ? 1 : none;
    if (node.is(op::mul)) return std::min({of(a) * of(b), of(a) * number(b), number(a) * of(b)});
    return node.is(op::div) ? of(a) / number(b) : none;
  }

  std::unordered_map<Var, double> bounds_;
};

}  // namespace

std::size_t scores_position(const Graph& model) {
  const std::vector<Var>& outputs = model.outputs();
  const auto found = std::ranges::find_if(outputs, is_floating, &Var::dtype);
  return found == outputs.end() ? 0 : found - outputs.begin();
}

ClassLogits class_logits(Var output) {
  const Rearrangement ending(output);
  if (const Node normalization = softmax_behind(ending.source)) {
    const std::optional<std::int64_t> axis = ending.destination_of(normalization.axis());
    if (axis == 0) {
      fail(
          "the first output \"{}\" is a softmax along its first axis, which counts the rows of a "
          "batch. For cross-entropy, take it along the classes, or leave it out.",
          output.name());
    }
    if (axis) return {ending.applied_to(normalization.input()), *axis};
  }
  if (!is_probability(output)) return {output, output.rank() - 1};
  // The softmax of logarithms only scales the probabilities to a sum of 1.
  const Var wide = cast(output, promote(output.dtype(), float32));
  return {log(wide + 1e-30), output.rank() - 1};
}

Var logits_of_sigmoid(Var output) {
  const Rearrangement ending(output);
  const Node node = ending.source.producer();
  return node.is(op::sigmoid) ? ending.applied_to(node.input()) : Var();
}

bool is_probability(Var output) {
  // Three thirds, each rounded to bfloat16, are a little more than 1.
  return ProbabilityBounds(output.graph()).of(output) <= 1.01;
}

}  // namespace pullback
