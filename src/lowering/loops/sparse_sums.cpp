#include "lowering/loops/sparse_sums.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "lowering/loops/handling.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/shape/shared/dynamic_window.hpp"
#include "ops/shape/shared/slicing.hpp"
#include "pullback/ops/indexing.hpp"

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace pullback {
namespace {

bool is_zeros(Var x) { return x.producer().is(op::full) && x.producer().number("value") == 0; }

bool adds_at_indices(const Node& node) {
  return is_one_of(node, {op::scatter, op::scatter_along_axis, op::scatter_nd}) &&
         node.choice<ScatterReduction>("reduction") == ScatterReduction::add;
}

// The gradient of a few adjacent elements at a constant place.
bool places_few(const Node& node) {
  constexpr std::int64_t most_elements = 64;
  if (!node.is(op::slice_backward) || node.inputs().size() > 1 ||
      !is_concrete(node.input().shape()))
    return false;
  const auto is_adjacent = [](const ops::AxisSlice& each) { return each.step == 1; };
  const std::int64_t count = element_count(node.input().shape()).value();
  return count > 0 && count <= most_elements &&
         std::ranges::all_of(ops::axis_slices(node, node.output().shape()), is_adjacent);
}

bool is_sum_of_like(const Node& node) {
  return node.is(op::add) && node.input(0).shape() == node.input(1).shape();
}

// The position among a loop's inputs of its first carry.
std::size_t first_carry(const Node& loop) {
  return loop.is(op::scan) ? 0 : static_cast<std::size_t>(loop.integer("states"));
}

// The variables of a graph that are sums of updates to zeros.
class SparseTerms {
 public:
  SparseTerms() = default;
  explicit SparseTerms(const Graph& body) {
    for (const Node& node : body.nodes()) note(node);
  }

  bool has(Var x) const { return parts_.contains(x); }

  void note(const Node& node) {
    const auto may_be_sparse = [](Var x) {
      return is_floating(x.dtype()) && is_concrete(x.shape()) && !is_small(x);
    };
    if (std::ranges::none_of(node.outputs(), may_be_sparse)) return;
    if (node.is(op::cond)) {
      note_branch(node);
    } else if (is_one_of(node, {op::scan, op::while_loop_backward})) {
      note_loop(node);
    } else if (is_zeros(node.output()) || places_few(node) ||
               (node.is(op::dynamic_update_slice) && is_zeros(node.input()))) {
      note_sum(node.output(), {});
    } else if (is_one_of(node, {op::identity, op::reshape}) || adds_at_indices(node)) {
      note_sum(node.output(), {node.input()});
    } else if (is_sum_of_like(node)) {
      note_sum(node.output(), {node.input(0), node.input(1)});
    }
  }

 private:
  // Terms that are shared count each time, so their number needs a bound.
  void note_sum(Var sum, const Vars& terms) {
    constexpr int most_parts = 1024;
    int count = 1;
    for (const Var term : terms) count += has(term) ? parts_.at(term) : most_parts;
    if (count <= most_parts) parts_[sum] = count;
  }

  // A branch or a loop runs once more for such a result, which only a large array is worth.
  static bool is_worth_repeating(Var result, std::int64_t trips) {
    constexpr std::size_t bytes_per_trip = 512;
    return is_concrete(result.shape()) && !is_small(result) &&
           std::cmp_greater(byte_size(result) / bytes_per_trip, trips);
  }

  void note_branch(const Node& node) {
    const Graph &first = *node.subgraph("then_branch"), &second = *node.subgraph("else_branch");
    const SparseTerms in_first(first), in_second(second);
    for (std::size_t i = 0; i < node.outputs().size(); ++i) {
      if (in_first.has(first.outputs()[i]) && in_second.has(second.outputs()[i]) &&
          is_worth_repeating(node.output(i), 1))
        note_sum(node.output(i), {});
    }
  }

  // A carry that does nothing but add up such terms.
  void note_loop(const Node& node) {
    constexpr std::int64_t usual_trips = 16;
    const bool is_scan = node.is(op::scan);
    const Graph& body = *node.subgraph(is_scan ? "body" : "backward");
    const Dim trips = is_scan && node.has("length") ? node.dim("length") : usual_trips;
    const SparseTerms inside(body);
    const std::vector<int> uses = count_uses(body, body.outputs());
    const Vars arguments = body.inputs();
    const std::size_t carries = is_scan ? node.integer("carries") : node.outputs().size();
    for (std::size_t i = 0; i < carries; ++i) {
      const Var next = body.outputs()[i];
      const Node sum = next.producer();
      if (is_sum_of_like(sum) && sum.input(0) == arguments[i] && inside.has(sum.input(1)) &&
          uses[Access::id(next)] == 1 && uses[Access::id(arguments[i])] == 1 &&
          is_worth_repeating(next, trips.is_constant() ? trips.value() : usual_trips))
        note_sum(node.output(i), {node.input(first_carry(node) + i)});
    }
  }

  std::unordered_map<Var, int> parts_;
};

Var add_window(Var total, const Node& update) {
  const Var values = update.input(1), starts = update.input(2);
  const Ints axes = ops::window_axes(
      update, starts, update.has("axes") ? 0 : element_count(starts.shape()).value());
  const Var before = dynamic_slice(total, starts, ops::permuted(values.shape(), axes), axes);
  return dynamic_update_slice(total, before + values, starts, axes);
}

Var add_slice(Var total, const Node& placing) {
  Ints firsts;
  for (const ops::AxisSlice& each : ops::axis_slices(placing, total.shape()))
    firsts.push_back(each.first.value());
  const Var values = placing.input();
  const Var starts = total.graph().constant(Tensor::from({std::ssize(firsts)}, firsts));
  return dynamic_update_slice(total, dynamic_slice(total, starts, values.shape()) + values, starts);
}

// The branches' own sums are turned into updates when they are planned.
Var add_in_branches(Var total, const Node& node, std::size_t result) {
  const auto branch = [&](std::string_view name) {
    return Vars{total +
                inline_body(node.graph(), *node.subgraph(name), node.inputs().subspan(1))[result]};
  };
  return cond(
      node.input(), [&] { return branch("then_branch"); },
      [&] { return branch("else_branch"); })[0];
}

Var add_by_updates(Var array, Var sparse) {
  const auto shaped = [](Var x, Var like) {
    return x.shape() == like.shape() ? x : reshape(x, like.shape());
  };
  Var total = array;
  for (Vars terms = {sparse}; !terms.empty();) {
    const Var term = terms.back();
    terms.pop_back();
    const Node node = term.producer();
    const std::size_t result = std::ranges::find(node.outputs(), term) - node.outputs().begin();
    if (node.is(op::dynamic_update_slice)) {
      total = add_window(shaped(total, term), node);
    } else if (node.is(op::slice_backward)) {
      total = add_slice(shaped(total, term), node);
    } else if (node.is(op::cond)) {
      total = add_in_branches(shaped(total, term), node, result);
    } else if (adds_at_indices(node) || is_one_of(node, {op::scan, op::while_loop_backward})) {
      Vars inputs = ops::joined({node.inputs()});
      Var& start = inputs[adds_at_indices(node) ? 0 : first_carry(node) + result];
      terms.push_back(std::exchange(start, shaped(total, term)));
      total = ops::reapply(node, inputs)[result];
    } else if (!node.is(op::full)) {
      terms.push_back(node.input(0));
      if (node.is(op::add)) terms.push_back(node.input(1));
    }
  }
  return shaped(total, array);
}

}  // namespace

detail::Interceptor adding_sparse_terms_in_place() {
  return [sparse = std::make_shared<SparseTerms>()](const Node& node) {
    sparse->note(node);
    if (!is_sum_of_like(node)) return Results();
    const Var a = node.input(0), b = node.input(1);
    if (sparse->has(a) == sparse->has(b)) return Results();
    return Results{sparse->has(b) ? add_by_updates(a, b) : add_by_updates(b, a)};
  };
}

}  // namespace pullback
// NOLINTEND(misc-no-recursion)
