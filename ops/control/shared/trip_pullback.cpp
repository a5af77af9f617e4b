#include "ops/control/shared/trip_pullback.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/symbols.hpp"
#include "ops/control/shared/gradient_flow.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

// An error in a rule may name the stand-in, so it is called as the user's variable is.
Var add_stand_in(Graph& graph, const Type& type, Var original = {}) {
  const bool is_named =
      original.exists() && !has_default_name(original) && !graph.find(original.name()).exists();
  const Var stand_in = add_variable(
      Access::data(graph), {is_named ? original.name() : "", VarKind::input, type}, "argument");
  Access::data(stand_in).name_is_generated = true;
  return stand_in;
}

// Whether the node may read only a few places of an array, and as many in each trip.
bool is_lookup(const Node& node) {
  const auto varies = [&](const Dim& dim) { return is_computed(node.graph(), dim); };
  if (std::ranges::any_of(node.output().shape(), varies)) return false;
  return node.is(op::dynamic_slice) || (node.is(op::slice) && node.inputs().size() == 1) ||
         (is_one_of(node, {op::gather, op::gather_nd, op::take_along_axis}) &&
          is_concrete(node.input(1).shape()));
}

// A sum over the trips takes its terms one by one, so it is wider wherever that costs little.
DType dtype_of_sum(Var x) {
  constexpr std::int64_t few_elements = 64;
  const bool is_few = is_less(few_elements, element_count(x.shape())) == Truth::no;
  return is_few ? float64 : promote(x.dtype(), float32);
}

Dim total_elements(const Vars& variables) {
  Dim total = 0;
  for (const Var each : variables) total = total + element_count(each.shape());
  return total;
}

}  // namespace

TripPullback::TripPullback(const Backward& op, std::size_t carries, std::size_t sequences)
    : op_(op), carries_(carries), stepped_(carries + sequences) {
  const Graph& body = *op.subgraph("body");
  GraphData& data = Access::data(trip_);
  data.is_body = true;
  data.building.origin = Access::data(op.graph()).building.origin;
  const Vars declared = body.inputs();
  for (std::size_t i = 0; i < declared.size(); ++i)
    arguments_.push_back(add_stand_in(trip_, like(declared[i]), op.input(i)));
  results_ = inline_body(trip_, body, arguments_);
  forward_nodes_ = data.nodes.size();
  differentiate(op);
  choose_residuals();
}

void TripPullback::differentiate(const Backward& op) {
  std::vector<bool> given, needed;
  for (std::size_t i = 0; i < results_.size(); ++i) given.push_back(op.grad(i).exists());
  for (std::size_t i = 0; i < arguments_.size(); ++i) needed.push_back(op.needs(i));
  const std::vector<bool> reached = reached_from_results(*op.subgraph("body"), carries_, given);
  const std::vector<bool> varied = varied_with_arguments(*op.subgraph("body"), carries_, needed);

  Vars xs, cotangents(results_.size());
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (!reached[i] || !varied[i]) continue;
    positions.push_back(i);
    xs.push_back(arguments_[i]);
  }
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (i < carries_ ? !reached[i] || !varied[i] : !given[i]) continue;
    cotangents[i] = add_stand_in(trip_, like(i < carries_ ? arguments_[i] : results_[i]));
    if (i < carries_) continue;
    back_slices_.push_back(cotangents[i]);
    sequences_.push_back(op.grad(i));
  }
  const Gradients found = op.differentiate(results_, xs, cotangents);

  std::vector<std::size_t> stacked;
  for (std::size_t k = 0; k < positions.size(); ++k) {
    const std::size_t i = positions[k];
    if (i >= carries_ && !found[k].exists()) continue;
    if (i >= carries_ && i < stepped_) {
      stacked.push_back(k);
      continue;
    }
    targets_.push_back(i);
    if (i < carries_) {
      first_carry_.push_back(given[i] ? op.grad(i) : zeros_like(op.input(i)));
      back_carry_.push_back(cotangents[i]);
      back_results_.push_back(found[k].exists() ? found[k] : zeros_like(xs[k]));
    } else {
      const DType dtype = dtype_of_sum(xs[k]);
      first_carry_.push_back(full(op.graph(), dtype, op.input(i).shape(), 0));
      back_carry_.push_back(add_stand_in(trip_, {dtype, xs[k].shape()}));
      back_results_.push_back(back_carry_.back() + found[k]);
    }
  }
  for (const std::size_t k : stacked) {
    targets_.push_back(positions[k]);
    back_results_.push_back(found[k]);
  }
}

// The residuals are what the way back reads of the carry. Where it only looks into a carried array,
// they are what it finds there, so that a trip costs nothing for the size of the array.
void TripPullback::choose_residuals() {
  std::unordered_set<Var> carried, lookups;
  for (std::size_t i = 0; i < carries_; ++i) {
    if (results_[i] != arguments_[i]) carried.insert(arguments_[i]);
  }
  std::unordered_set<Var> changing = carried;
  const auto changes = [&](Var each) { return changing.contains(each); };
  for (std::size_t id = 0; id < forward_nodes_; ++id) {
    const Node node = Access::node(Access::data(trip_), id);
    if (std::ranges::none_of(node.inputs(), changes)) continue;
    changing.insert(node.outputs().begin(), node.outputs().end());
    if (is_lookup(node) && changes(node.input())) lookups.insert(node.output());
  }
  const auto residuals_with = [&](const std::unordered_set<Var>& kept) {
    const auto is_kept = [&](Var each) { return carried.contains(each) || kept.contains(each); };
    Vars residuals = needed_variables(trip_, back_results_, is_kept);
    std::erase_if(residuals, [&](Var each) { return !is_kept(each); });
    return residuals;
  };
  residuals_ = residuals_with({});
  if (const Vars fewer = lookups.empty() ? residuals_ : residuals_with(lookups);
      is_less(total_elements(fewer), total_elements(residuals_)) != Truth::no)
    residuals_ = fewer;

  const std::vector<bool> live = live_variables(
      trip_, back_results_, [&](Var each) { return std::ranges::count(residuals_, each) > 0; });
  for (std::size_t i = carries_; i < stepped_; ++i) {
    if (!live[Access::id(arguments_[i])]) continue;
    back_slices_.push_back(arguments_[i]);
    sequences_.push_back(op_.input(i));
  }
}

// Arguments that are not among `from` are the op's inputs: shared, or carried without a change.
ScanResult TripPullback::copy(const Vars& from, const Vars& to, const Vars& results,
                              std::size_t carries) const {
  const auto op_input = [&](Var leaf) {
    return op_.input(std::ranges::find(arguments_, leaf) - arguments_.begin());
  };
  GraphCopier copier(trip_, op_.graph(), {.keep_names = false, .leaf = op_input});
  for (std::size_t i = 0; i < from.size(); ++i) copier.map(from[i], to[i]);
  return split_results(copier.copy(results), carries);
}

ScanResult TripPullback::out(const Vars& carry, const Vars& slices) const {
  return copy(joined({std::span(arguments_).first(stepped_)}), joined({carry, slices}),
              joined({std::span(results_).first(carries_), residuals_}), carries_);
}

ScanResult TripPullback::back(const Vars& carry, const Vars& slices) const {
  return copy(joined({back_carry_, residuals_, back_slices_}), joined({carry, slices}),
              back_results_, back_carry_.size());
}

Gradients TripPullback::gradients(const Vars& results) const {
  Gradients gradients(arguments_.size());
  for (std::size_t i = 0; i < targets_.size(); ++i)
    gradients[targets_[i]] = cast(results[i], arguments_[targets_[i]].dtype());
  return gradients;
}

}  // namespace pullback::ops
