#include "autodiff/batching/batcher.hpp"

#include <algorithm>
#include <utility>

#include "autodiff/batching/axis_map.hpp"
#include "autodiff/batching/bodies.hpp"
#include "graph/build.hpp"
#include "graph/expansion.hpp"
#include "graph/liveness.hpp"
#include "graph/registry.hpp"
#include "graph/symbols.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback {
namespace batching {
namespace {

bool has_mapped_setting(const Node& node, const Values& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_mapped() && input_spec(node.op(), i).role == Role::setting) return true;
  }
  return false;
}

// The derivatives of an expansion need not be those that a user has written for the op, nor those
// of a solver's equation. It has no modes either.
bool may_expand(const OpDef& op) {
  const bool has_body = std::ranges::count(op.attrs, AttrType::graph, &AttrSpec::type) > 0;
  const bool has_rules = op.vjp || op.jvp || !op.no_gradient.empty() || op.in_mode;
  return op.expand && !(has_rules && (is_users(op) || has_body));
}

Var with_shape(Var x, const Shape& shape) { return x.shape() == shape ? x : reshape(x, shape); }

Values looped(const Node& node, const Values& inputs, const Dim& count) {
  Vars sequences;
  for (const Mapped& input : inputs) {
    if (input.is_mapped()) sequences.push_back(placed(input, Place::first, count));
  }
  const auto step = [&](const Vars& /*carry*/, const Vars& slices) {
    Vars arguments;
    auto slice = slices.begin();
    for (const Mapped& input : inputs)
      arguments.push_back(input.is_mapped() ? *slice++ : input.value);
    Vars results = ops::reapply(node, arguments);
    // Extents that depend on a shared value must be known outside the body.
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = with_shape(results[i], node.output(i).shape());
    return ScanResult{{}, results};
  };
  return from_stacks(ops::replaying_scan(node.graph(), {}, sequences, step, {count}).outputs);
}

// A name that the user gave is gone with the trace, but messages should go on using it.
Origin lasting_origin(const Node& node) {
  const Origin& own = Access::data(node).origin;
  if (own || !has_default_name(node.output())) return origin_of(node);
  return Access::data(node.graph()).building.origin;
}

}  // namespace

std::uint32_t next_id(const Graph& graph) {
  return static_cast<std::uint32_t>(Access::data(graph).variables.size());
}

Values map_body(Graph& graph, const Graph& body, std::span<const Mapped> arguments,
                const Dim& count) {
  const std::uint32_t floor = next_id(graph);
  Batcher batcher(graph, count);
  Vars example;
  for (const Mapped& argument : arguments) {
    example.push_back(argument.value);
    if (!argument.is_mapped()) continue;
    example.back() = add_variable(
        Access::data(graph),
        {.kind = VarKind::input, .type = {argument.value.dtype(), argument.example_shape()}},
        "example");
    batcher.give(example.back(), argument);
  }
  return batcher.map(inline_body(graph, body, example), floor);
}

}  // namespace batching

namespace detail {

using batching::Mapped;
using batching::Place;
using batching::Values;

// NOLINTBEGIN(misc-no-recursion): the nesting of bodies and of expansions bounds it.
Mapped Batcher::of(Var example) const {
  const auto found = known_.find(example);
  return found == known_.end() ? Mapped{example} : found->second;
}

Values Batcher::map(std::span<const Var> roots, std::uint32_t floor) {
  const auto is_given = [&](Var each) { return Access::id(each) < floor || known_.contains(each); };
  for (const Var variable : needed_variables(graph_, roots, is_given)) {
    const Node node = variable.producer();
    if (node && node.output() == variable && !is_given(variable)) visit(node);
  }
  Values results;
  for (const Var root : roots) results.push_back(of(root));
  return results;
}

void Batcher::visit(const Node& node) {
  Values inputs;
  bool is_mapped = false, is_outdated = false;
  for (const Var input : node.inputs()) {
    const Mapped& all = inputs.emplace_back(of(input));
    is_mapped |= all.is_mapped();
    is_outdated |= !all.is_mapped() && all.value != input;
  }
  if (!symbols_.empty()) {
    const auto is_renamed = [&](const std::string& name) { return symbols_.contains(name); };
    for (const Attr& attr : Access::data(node).attrs)
      is_outdated |= std::ranges::any_of(symbols_of(attr), is_renamed);
  }
  if (!is_mapped && !is_outdated) return;
  is_outdated |= !symbols_.empty() || !Access::data(node).symbols.empty();

  const Override origin(Access::data(graph_).building.origin, batching::lasting_origin(node));
  with_context([&] { return node.op().name; },
               [&] {
                 if (batching::has_mapped_setting(node, inputs)) refuse_shape();
                 const Node current = is_outdated ? rebuilt(node) : node;
                 Values results;
                 for (const Var output : current.outputs()) results.push_back({output});
                 record(node, is_mapped ? for_all_examples(current, inputs) : results);
               });
}

// The node again, on what its shared inputs and its symbols have become. Zeros take the place of
// the example, so that the node can stay if its fresh symbols are needed.
Node Batcher::rebuilt(const Node& node) {
  Vars inputs;
  for (const Var input : node.inputs()) {
    const Mapped all = of(input);
    inputs.push_back(all.value);
    if (!all.is_mapped()) continue;
    inputs.back() = full(graph_, input.dtype(), all.example_shape(), 0);
    // No shape may be taken from them.
    Access::data(inputs.back()).type.contents.reset();
    give(inputs.back(), all);
  }
  Attrs attrs = node.attrs();
  for (auto& [name, attr] : attrs) attr = substitute(attr, symbols_);
  return ops::reapply(node, inputs, attrs)[0].producer();
}

Values Batcher::for_all_examples(const Node& node, const Values& inputs) {
  const OpDef& op = node.op();
  if (const batching::BodyRule rule = batching::body_rule(node)) return rule(node, inputs, count_);
  const Override parts(first_part_, batching::next_id(graph_));
  if (op.vmap) {
    auto context = Access::as<Batching>(node);
    context.batcher_ = this;
    if (const Results results = op.vmap(context); !results.empty())
      return batching::from_stacks(results);
  }
  if (Values results = batching::by_axes(node, inputs, count_); !results.empty()) return results;
  if (!is_users(op) && !op.expand) {
    if (const Results inlined = ops::inline_settings(node); !inlined.empty())
      return map_parts(inlined);
  }
  const Values results = batching::may_expand(op) ? by_expansion(node) : Values();
  return results.empty() ? batching::looped(node, inputs, count_) : results;
}

// Nothing if the examples decide a shape within it, though none of its results.
Values Batcher::by_expansion(const Node& node) {
  Transaction trial(graph_);
  const Bindings before = symbols_;
  try {
    Values results =
        map_parts(ops::needs_widening(node) ? ops::widen_halves(node) : expand_node(node));
    trial.commit();
    return results;
  } catch (const Error&) {
    if (!Access::data(node).symbols.empty() || !std::exchange(has_refused_shape_, false)) throw;
  }
  symbols_ = before;
  return {};
}
// NOLINTEND(misc-no-recursion)

void Batcher::refuse_shape() {
  has_refused_shape_ = true;
  fail(
      "a shape depends on values that differ between the examples, but all examples must have the "
      "same shapes. Give the size as a number, or keep the shape with where, dynamic_slice or "
      "nonzero_static.");
}

// Later nodes rely on the very extents that they were built with.
void Batcher::record(const Node& node, const Values& results) {
  if (results.size() < node.outputs().size())
    fail("its {} results were mapped to {}.", node.outputs().size(), results.size());
  const std::vector<std::string>& fresh = Access::data(node).symbols;
  for (std::size_t i = 0; i < node.outputs().size(); ++i) {
    const Var output = node.output(i);
    const auto& [value, place] = results[i];
    const auto expected = [&, at = place] {
      return batching::with_examples(substitute(output.shape(), symbols_), at, count_);
    };
    if (value.dtype() != output.dtype() || ops::differ(value.shape(), expected()))
      fail("result {} is {} for one example, but was mapped to {} for {}.", i, output, value,
           count_);
    for (std::int64_t axis = 0; axis < output.rank() && !fresh.empty(); ++axis) {
      const std::string name = to_string(output.dim(axis));
      if (std::ranges::count(fresh, name) > 0)
        symbols_.try_emplace(name, results[i].example_shape()[axis]);
    }
    if (const Node made = value.producer(); made && &made.op() == &node.op())
      Access::data(made).differentiated |= Access::data(node).differentiated;
    give(output, {batching::with_shape(value, expected()), place});
  }
}

}  // namespace detail

const Dim& Batching::count() const { return batcher_->count(); }

bool Batching::is_mapped(std::size_t input) const {
  return batcher_->of(this->input(input)).is_mapped();
}

Var Batching::examples(std::size_t input) const {
  return batching::placed(batcher_->of(this->input(input)), batching::Place::first, count());
}

std::vector<Var> Batching::map(const std::vector<Var>& variables) const {
  return batching::stacked(batcher_->map_parts(variables), count());
}

}  // namespace pullback
