#include "io/onnx/import/control/loop_body.hpp"

#include <algorithm>

#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/random.hpp"
#include "graph/symbols.hpp"
#include "io/onnx/import/settings.hpp"
#include "io/onnx/import/trial.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"

namespace pullback::onnx {
namespace {

Dim unused_symbol(const Graph& graph, std::size_t number) {
  std::string name = fmt::format("carried_{}", number);
  while (Access::data(graph).symbols.contains(name)) name += '_';
  return name;
}

bool share_a_symbol(const Dim& a, const Dim& b) {
  const std::vector<std::string> own = a.symbols();
  return std::ranges::find_first_of(own, b.symbols()) != own.end();
}

// If not, the two mostly are one size by two names, such as the batches of two inputs. They are
// compared once they are known.
bool seems_to_change(const Dim& before, const Dim& after) {
  if (before == after) return false;
  if (is_less(after, before) == Truth::no || is_less(before, after) == Truth::no) return true;
  const auto differs_at = [&](std::int64_t size) {
    Bindings sizes;
    for (const std::string& symbol : before.symbols()) sizes[symbol] = size;
    try {
      const Shape both = substitute(Shape{before, after}, sizes);
      return both[1].is_constant() && both[0] != both[1];
    } catch (const Error&) {
      return false;  // The model does not allow that size.
    }
  };
  return !after.is_constant() && (differs_at(7) || differs_at(1009));
}

bool mentions(const Node& node, const std::string& symbol) {
  return std::ranges::any_of(Access::data(node).attrs, [&](const Attr& attr) {
    return std::ranges::count(symbols_of(attr), symbol) > 0;
  });
}

}  // namespace

LoopBody::LoopBody(Call& call, const Values& start, bool trusts_shapes)
    : graph_(call.graph()), trusts_shapes_(trusts_shapes), forms_(forms_of(start)) {
  if (std::ranges::any_of(forms_, &Form::is_sequence)) find_forms(call, start);
  while (!trace(call, start)) call.import().count_retrial();
  for (const Place& place : changing_)
    (is_only_appended_to(place) ? appended_ : padded_).push_back(place);
}

// The next trip's number and condition, its carried values, then the scan outputs.
Values LoopBody::add_trip(Call& call, Values arguments) const {
  const Var trip = std::get<Var>(arguments[0]);
  const Values like(arguments.begin() + 1,
                    trusts_shapes_ ? arguments.end() : arguments.begin() + 2);
  const std::vector<ValueInfo>& declared = call.subgraph("body").inputs;
  for (std::size_t i = 0; i < std::min<std::size_t>(2, declared.size()); ++i) {
    if (declared[i].shape && declared[i].shape->size() == 1)
      arguments[i] = reshape(std::get<Var>(arguments[i]), {1});
  }
  Values results = add_body(call, "body", arguments, like);
  if (results.size() + 1 < forms_.size()) fail("its body has too few outputs.");
  const Var condition = tensors_of({results[0]})[0];
  results[0] = condition == std::get<Var>(arguments[1]) ? like[0] : as_scalar(condition);
  results.emplace(results.begin(), trip + 1);
  return results;
}

// An empty sequence has no shape. The first trip tells it best, as the trip's number is known
// there.
void LoopBody::find_forms(Call& call, const Values& start) {
  call.import().count_retrial();
  const std::size_t outer_nodes = Access::data(graph_).nodes.size();
  const auto is_inner = [&](const Dim& dim) { return is_computed(graph_, dim, outer_nodes); };
  Trial::passes(call.import(), [&] {
    const Tracer unnamed(graph_);
    Forms forms = forms_;
    widen(forms, forms_of(add_trip(call, start)));
    for (std::size_t i = 0; i < forms.size(); ++i) {
      if (forms[i].item && std::ranges::none_of(forms[i].item->shape, is_inner))
        forms_[i] = forms[i];
    }
    return false;
  });
}

// Gives up once it finds a form or an extent that changes, since the body must then be built anew.
bool LoopBody::trace(Call& call, const Values& start) {
  Trial trial(call.import());
  start_.clear();
  for (std::size_t i = 0; i < forms_.size(); ++i) {
    if (!forms_[i].count) changing_.emplace(start_.size(), 0);
    start_ = ops::joined({start_, pack(graph_, {start[i]}, {forms_[i]})});
  }
  const std::size_t outer_nodes = Access::data(graph_).nodes.size();
  Tracer tracer(graph_);
  Vars arguments;
  for (const Var first : start_) {
    Shape shape = first.shape();
    for (std::int64_t axis = 0; axis < first.rank(); ++axis) {
      if (changing_.contains({arguments.size(), axis}))
        shape[axis] = unused_symbol(graph_, arguments.size() * first.rank() + axis);
    }
    arguments.push_back(tracer.argument(first.dtype(), shape));
  }
  const Var key = add_trip_key(graph_);
  const Values values = add_trip(call, unpack(arguments, forms_));
  if (widen(forms_, forms_of(values))) {
    const auto is_inner = [&](const Dim& dim) { return varies(dim, arguments, outer_nodes); };
    for (const Form& form : forms_) {
      if (form.item && std::ranges::any_of(form.item->shape, is_inner))
        fail("the items of a sequence that grows must have one shape.");
    }
    changing_.clear();
    return false;
  }
  const Vars results =
      ops::joined({pack(graph_, values, forms_),
                   tensors_of({values.begin() + std::ssize(forms_), values.end()})});
  if (find_changes(arguments, results, outer_nodes)) return false;
  may_stop_ = results[1] != arguments[1] && results[1].type().contents != Shape{1};
  is_random_ = tracer.reads(results, key);
  if (is_random_) arguments.push_back(key);
  closure_ = tracer.close({{arguments, results}});
  trial.commit();
  return true;
}

bool LoopBody::find_changes(const Vars& arguments, const Vars& next, std::size_t outer_nodes) {
  std::set<Place> found = changing_;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (next[i].rank() != arguments[i].rank())
      fail("the body turns a carried {} into {}. It must keep its rank.", start_[i], next[i]);
    for (std::int64_t axis = 0; axis < next[i].rank(); ++axis) {
      const Dim before = arguments[i].dim(axis), after = next[i].dim(axis);
      if (ops::differ(before, after) || varies(after, arguments, outer_nodes) ||
          (!trusts_shapes_ && seems_to_change(before, after)))
        found.emplace(i, axis);
    }
  }
  changing_.swap(found);
  return changing_ != found;
}

bool LoopBody::varies(const Dim& extent, const Vars& arguments, std::size_t outer_nodes) const {
  return is_computed(arguments[0].graph(), extent, outer_nodes) ||
         std::ranges::any_of(changing_, [&](Place each) {
           return share_a_symbol(extent, arguments[each.first].dim(each.second));
         });
}

bool LoopBody::is_only_appended_to(Place place) const {
  const auto [i, axis] = place;
  const Var argument = body().inputs()[i], result = body().outputs()[i];
  Shape growth = result.shape();
  growth[axis] = growth[axis] - argument.dim(axis);
  if (std::ranges::any_of(growth, [&](const Dim& dim) { return varies(dim, body().inputs(), 0); }))
    return false;

  Vars others = body().outputs();
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
  for (Var longer = result; longer != argument; longer = longer.producer().input()) {
    const Node node = longer.producer();
    if (!node.is(op::identity) && !(node.is(op::concat) && node.axis() == axis)) return false;
    others.insert(others.end(), node.inputs().begin() + 1, node.inputs().end());
  }
  const std::string length = to_string(argument.dim(axis));
  return std::ranges::none_of(needed_variables(body(), others), [&](Var each) {
    return each == argument || (each.producer() && mentions(each.producer(), length));
  });
}

Shape LoopBody::first_extents() const {
  Shape extents;
  for (const auto& [i, axis] : padded_) extents.push_back(start_[i].dim(axis));
  return extents;
}

std::optional<Shape> LoopBody::extents_after(const Dim& trips) const {
  Shape extents;
  for (const auto& [i, axis] : padded_) {
    const Dim growth = body().outputs()[i].dim(axis) - body().inputs()[i].dim(axis);
    if (varies(growth, body().inputs(), 0) || is_less(growth, 0) != Truth::no) return {};
    extents.push_back(start_[i].dim(axis) + trips * growth);
  }
  return extents;
}

Vars LoopBody::first_state(const Shape& capacities) const {
  Vars state = start_;
  for (const auto& [i, axis] : appended_) state[i] = narrow(state[i], axis, 0, 0);
  for (std::size_t k = 0; k < padded_.size(); ++k) {
    const auto [i, axis] = padded_[k];
    state.push_back(from_dim(graph_, start_[i].dim(axis)));
    state[i] = resized(state[i], axis, capacities[k]);
  }
  return state;
}

Vars LoopBody::extents_in(const Vars& state) const {
  return vars_between(state, start_.size(), start_.size() + padded_.size());
}

ScanResult LoopBody::step(const Vars& state) const {
  Vars arguments = vars_between(state, 0, start_.size());
  const Vars extents = extents_in(state);
  for (std::size_t k = 0; k < padded_.size(); ++k) {
    const auto [i, axis] = padded_[k];
    arguments[i] = narrow(arguments[i], axis, 0, to_extent(extents[k]));
  }
  if (is_random_) arguments.push_back(key_for_new_draws(graph_));
  auto [next, outputs] = ops::split_results(
      inline_body(graph_, body(), ops::joined({arguments, closure_.captures})), start_.size());
  for (const auto& [i, axis] : appended_) outputs.push_back(std::exchange(next[i], state[i]));
  for (const auto& [i, axis] : padded_) {
    next.push_back(from_dim(graph_, next[i].dim(axis)));
    next[i] = resized(next[i], axis, state[i].dim(axis));
  }
  return {next, outputs};
}

Values LoopBody::results(ScanResult last, bool is_full) const {
  Vars state = vars_between(last.carry, 0, start_.size());
  const Vars extents = extents_in(last.carry);
  for (std::size_t k = 0; k < padded_.size() && !is_full; ++k) {
    const auto [i, axis] = padded_[k];
    state[i] = narrow(state[i], axis, 0, to_extent(extents[k]));
  }
  const std::size_t stacked = last.outputs.size() - appended_.size();
  for (std::size_t k = 0; k < appended_.size(); ++k) {
    const auto [i, axis] = appended_[k];
    const Var parts = last.outputs[stacked + k];
    Shape shape = start_[i].shape();
    shape[axis] = parts.dim(0) * parts.dim(axis + 1);
    state[i] = concat({start_[i], reshape(move_axes(parts, 0, axis), shape)}, axis);
  }
  const Values all = unpack(ops::joined({state, std::span(last.outputs).first(stacked)}), forms_);
  return {all.begin() + 2, all.end()};
}

}  // namespace pullback::onnx
