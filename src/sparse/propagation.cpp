#include "sparse/propagation.hpp"

#include <algorithm>
#include <memory>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "core/limits.hpp"
#include "graph/build.hpp"
#include "graph/expansion.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "passes/legalize.hpp"
#include "passes/simplify/rules.hpp"
#include "sparse/coarse_patterns.hpp"
#include "sparse/op_patterns.hpp"

// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace pullback::sparse {
namespace {

// Few ops have rules. The others are taken apart.
Graph in_primitives(const Graph& graph) {
  const auto take_apart = [](const Rewrite& node) {
    if (node.op().expand && !has_exact_rule(node) && !node.is(op::while_loop_backward))
      return expand_node(node);
    return is_determined(node) && !node.op().traits.elementwise ? lower_for_kernel(node)
                                                                : Results();
  };
  return rewrite(graph,
                 {{"fold-constants", any_op, fold_constants}, {"take-apart", any_op, take_apart}},
                 {.copy = {.keep_names = false}, .purpose = detail::Purpose::plain_plan});
}

bool has_numeric_shapes(const Node& node) {
  return is_determined(node) &&
         std::ranges::all_of(node.outputs(), [](Var each) { return is_concrete(each.shape()); });
}

Ints extents_of(Var variable) { return to_ints(variable.shape()); }

Tensor row_of(const Tensor& sequence, std::int64_t step) {
  return sequence.rows(step, step + 1)
      .reshape({sequence.shape().begin() + 1, sequence.shape().end()});
}

void set_row(Tensor& sequence, std::int64_t step, const Tensor& row) {
  std::copy_n(static_cast<const std::byte*>(row.data()), row.byte_size(),
              static_cast<std::byte*>(sequence.mutable_data()) + step * row.byte_size());
}

class Propagation {
 public:
  Propagation(IndexSets& all, const Graph& graph)
      : all_(all),
        graph_(in_primitives(graph)),
        inputs_(graph_.inputs()),
        uses_(count_uses(graph_, graph_.outputs())),
        constants_(uses_.size()) {
    const auto is_used = [&](Var each) { return uses_[Access::id(each)] > 0; };
    for (const Var constant : graph_.variables(VarKind::constant)) {
      if (is_used(constant) && is_fixed(constant))
        constants_[Access::id(constant)] = known(constant.value());
    }
    for (const Node& node : graph_.nodes()) {
      if (std::ranges::any_of(node.outputs(), is_used)) steps_.push_back({node, {all, node}});
    }
  }

  // The facts of the graph's outputs, from those of its inputs.
  Facts operator()(const Facts& inputs) {
    std::vector<std::optional<Fact>> facts = constants_;
    std::vector<int> pending = uses_;
    for (std::size_t i = 0; i < inputs.size(); ++i) facts[Access::id(inputs_[i])] = inputs[i];
    const auto read = [&](std::span<const Var> variables) {
      Facts found;
      for (const Var each : variables) {
        if (!each.exists()) found.push_back({Tensor::scalar(zero)});
        if (!each.exists()) continue;
        std::optional<Fact>& fact = facts[Access::id(each)];
        found.push_back(fact ? *fact : Fact());
        if (--pending[Access::id(each)] == 0) fact.reset();
      }
      return found;
    };
    for (Step& step : steps_) {
      Facts results = through(step, read(step.node.inputs()));
      for (std::size_t i = 0; i < results.size(); ++i)
        facts[Access::id(step.node.output(i))] = std::move(results[i]);
    }
    return read(graph_.outputs());
  }

 private:
  struct Step {
    Node node;
    OpPattern pattern;
  };

  Facts through(Step& step, const Facts& inputs) {
    const Node& node = step.node;
    if (!has_numeric_shapes(node)) return dense_facts(all_, node, inputs);
    if (node.is(op::cond)) return through_cond(node, inputs);
    if (node.is(op::scan)) return through_scan(node, inputs);
    if (node.is(op::while_loop)) return through_while(node, inputs);
    if (node.is(op::while_loop_backward)) return through_backward_loop(node, inputs);
    return step.pattern(inputs);
  }

  Propagation& body(const Node& node, std::string_view name) {
    std::unique_ptr<Propagation>& each = bodies_[node.subgraph(name).get()];
    if (!each) each = std::make_unique<Propagation>(all_, *node.subgraph(name));
    return *each;
  }

  Facts through_cond(const Node& node, const Facts& inputs) {
    const Facts arguments(inputs.begin() + 1, inputs.end());
    if (inputs[0].value)
      return body(node, inputs[0].value->item<bool>() ? "then_branch" : "else_branch")(arguments);
    Facts results = body(node, "then_branch")(arguments);
    const Facts others = body(node, "else_branch")(arguments);
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = {joined(all_, results[i].sets, others[i].sets, extents_of(node.output(i)))};
    return results;
  }

  // Only integers and flags steer anything. Without the values of the others, a state can settle.
  static void carry_on(Facts& arguments, const Facts& next, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      arguments[i] = next[i];
      if (next[i].value && is_floating(next[i].value->dtype())) arguments[i].value.reset();
    }
  }

  bool same_sets(const Tensor& a, const Tensor& b, const Ints& shape) {
    const Tensor left = spread(a, shape), right = spread(b, shape);
    return std::ranges::equal(left.values<Set>(), right.values<Set>(), [&](Set x, Set y) {
      if (x == y || std::min(x, y) <= nonzero) return x == y;
      const std::span<const Set> members = all_.members(x);
      const std::vector<Set> first(members.begin(), members.end());
      return std::ranges::equal(first, all_.members(y));
    });
  }

  Facts through_scan(const Node& node, const Facts& inputs) {
    const auto carries = static_cast<std::size_t>(node.integer("carries"));
    const std::size_t stepped = carries + static_cast<std::size_t>(node.integer("sequences"));
    const std::int64_t length =
        (node.has("length") ? node.dim("length") : node.input(carries).dim(0)).value();
    Facts sequences(inputs.begin(), inputs.begin() + static_cast<std::ptrdiff_t>(stepped));
    for (std::size_t i = carries; i < stepped; ++i) {
      if (sequences[i].sets.size() > 1)
        sequences[i].sets = spread(sequences[i].sets, extents_of(node.input(i)));
    }
    Facts results(node.outputs().size()), arguments = inputs, earlier, next;
    for (std::size_t i = carries; i < results.size(); ++i) {
      const Var stack = node.output(i);
      results[i].sets = Tensor(uint32, extents_of(stack));
      if (!is_floating(stack.dtype())) results[i].value = Tensor(stack.dtype(), extents_of(stack));
    }
    for (std::int64_t trip = 0; trip < length; ++trip) {
      const std::int64_t position = node.flag("reverse") ? length - 1 - trip : trip;
      for (std::size_t i = carries; i < stepped; ++i) {
        const auto& [sets, value] = sequences[i];
        arguments[i] = {sets.size() > 1 ? condensed(row_of(sets, position)) : condensed(sets)};
        if (value && !is_floating(value->dtype())) arguments[i].value = row_of(*value, position);
      }
      // A trip that starts as the last one did gives the same. Equal sets may have other numbers,
      // and comparing their members costs, so that is done ever more rarely.
      for (std::size_t i = 0; i < carries && trip > 0 && (trip & (trip - 1)) == 0; ++i) {
        if (same_sets(arguments[i].sets, earlier[i].sets, extents_of(node.input(i))))
          arguments[i].sets = earlier[i].sets;
      }
      if (trip == 0 || arguments != earlier) {
        earlier = arguments;
        next = body(node, "body")(arguments);
        carry_on(arguments, next, carries);
      }
      for (std::size_t i = carries; i < results.size(); ++i) {
        const Tensor sets = spread(next[i].sets, extents_of(node.subgraph("body")->outputs()[i]));
        set_row(results[i].sets, position, sets);
        if (!next[i].value) results[i].value.reset();
        if (results[i].value) set_row(*results[i].value, position, *next[i].value);
      }
    }
    std::copy_n(arguments.begin(), carries, results.begin());
    return results;
  }

  // Follows the trips that are certain, and tells whether those are all. `trips` gets their
  // results.
  bool follow(const Node& node, Facts& arguments, std::size_t count, std::vector<Facts>* trips) {
    constexpr std::int64_t most_followed = 1 << 14;
    for (std::int64_t trip = 0; trip < most_followed; ++trip) {
      if (node.has("max_iterations") && node.dim("max_iterations") == trip) return true;
      const std::optional<Tensor> holds = body(node, "condition")(arguments)[0].value;
      if (!holds) break;
      if (!holds->item<bool>()) return true;
      const Facts next = body(node, "body")(arguments);
      carry_on(arguments, next, count);
      if (trips != nullptr) trips->emplace_back(next.begin() + std::ptrdiff_t(count), next.end());
    }
    return false;
  }

  Facts through_while(const Node& node, Facts arguments) {
    const std::size_t count = node.outputs().size();
    if (!follow(node, arguments, count, nullptr)) settle(node, "body", arguments, count);
    arguments.resize(count);
    return arguments;
  }

  Facts through_backward_loop(const Node& node, const Facts& inputs) {
    const auto states = static_cast<std::ptrdiff_t>(node.integer("states"));
    const std::ptrdiff_t carries = std::ssize(node.outputs());
    Facts out = inputs;
    out.erase(out.begin() + states, out.begin() + states + carries);
    Facts back(inputs.begin() + states, inputs.end());
    const std::ptrdiff_t residuals = std::ssize(node.subgraph("body")->outputs()) - states;
    back.insert(back.begin() + carries, residuals, Fact());
    std::vector<Facts> trips;
    if (!follow(node, out, states, &trips)) {
      const Facts any_trip = settle(node, "body", out, states);
      std::copy(any_trip.begin() + states, any_trip.end(), back.begin() + carries);
      settle(node, "backward", back, carries);
    }
    for (const Facts& trip : std::views::reverse(trips)) {
      std::ranges::copy(trip, back.begin() + carries);
      carry_on(back, body(node, "backward")(back), carries);
    }
    return {back.begin(), back.begin() + carries};
  }

  // Lets the first arguments gather what any number of trips may add, and gives the results of a
  // trip from there.
  Facts settle(const Node& node, std::string_view name, Facts& arguments, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) arguments[i].value.reset();
    Facts next;
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      next = body(node, name)(arguments);
      for (std::size_t i = 0; i < count; ++i) {
        const Ints shape = extents_of(node.subgraph(name)->outputs()[i]);
        Tensor more = joined(all_, arguments[i].sets, next[i].sets, shape);
        has_grown = !same_sets(more, arguments[i].sets, shape) || has_grown;
        arguments[i].sets = condensed(std::move(more));
      }
    }
    return next;
  }

  IndexSets& all_;
  Graph graph_;
  std::vector<Var> inputs_;
  std::vector<int> uses_;
  std::vector<std::optional<Fact>> constants_;
  std::vector<Step> steps_;
  std::unordered_map<const Graph*, std::unique_ptr<Propagation>> bodies_;
};

}  // namespace

Pattern linear_pattern(Var image, Var direction, Var point) {
  // Whatever may change between runs is an input here, and the direction is the first.
  Graph map;
  const auto unknown = [&](Var like) {
    return add_variable(Access::data(map),
                        {.kind = VarKind::input, .type = {like.dtype(), like.shape()}}, "input");
  };
  {
    GraphCopier copier(image.graph(), map, {.keep_names = false, .leaf = [&](Var leaf) {
                                              return is_fixed(leaf) ? Var() : unknown(leaf);
                                            }});
    for (const Var given : {direction, point}) copier.map(given, unknown(given));
    for (const std::string& symbol : Access::data(image.graph()).symbols_in_order) {
      if (Access::data(image.graph()).symbols.at(symbol) == detail::no_node)
        add_symbol(Access::data(map), symbol);
    }
    map.set_outputs(copier.copy({&image, 1}));
  }
  Pattern pattern{element_count(direction.shape()).value()};
  IndexSets all(pattern.width);
  Tensor columns(uint32, extents_of(direction));
  const std::span<Set> own = columns.mutable_values<Set>();
  for (std::int64_t column = 0; column < pattern.width; ++column) own[column] = column_set(column);
  const Tensor rows = spread(Propagation(all, map)({{columns}})[0].sets, extents_of(image));
  for (const Set row : rows.values<Set>()) {
    const std::span<const Set> members = all.members(row);
    if (pattern.columns.size() + members.size() > pattern.columns.capacity())
      check_memory(2 * (pattern.columns.size() + members.size()) * sizeof(std::int64_t));
    pattern.columns.insert(pattern.columns.end(), members.begin(), members.end());
    pattern.end_row();
  }
  return pattern;
}

}  // namespace pullback::sparse
// NOLINTEND(misc-no-recursion)
