#include "io/onnx/export/translation.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/expansion.hpp"
#include "graph/notes.hpp"
#include "graph/op_names.hpp"
#include "graph/random.hpp"
#include "io/onnx/export/exporter.hpp"
#include "io/onnx/export/few_bits.hpp"
#include "ops/kit/draws.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "passes/rewrite.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback::onnx::exporting {
namespace {

// Runtimes stumble over tensors without elements, so no operator is left to compute one.
Results empty_results(const Node& node) {
  const auto is_empty = [](Var result) {
    return is_concrete(result.shape()) && element_count(result.shape()) == 0;
  };
  Results constants;
  if (!std::ranges::all_of(node.outputs(), is_empty)) return constants;
  for (const Var result : node.outputs())
    constants.push_back(node.graph().constant(Tensor(result.dtype(), to_ints(result.shape()))));
  return constants;
}

class Translator {
 public:
  explicit Translator(Operators& operators) : operators_(operators) {}

  Results operator()(const Node& node) {
    if (node.is(op::from_dims) || Operators::of(node) != nullptr) return {};
    const Call op(node, operators_);
    try {
      return in_declared_shapes(op, replace(op));
    } catch (const LimitError&) {
      throw;
    } catch (const Error& error) {
      // It is only an error if an output turns out to need the node.
      Operator refused{{.name = node.op().name}};
      refused.refusal = error.what();
      return operators_.add(node.graph(), std::move(refused),
                            {node.inputs().begin(), node.inputs().end()}, op.result_types());
    }
  }

 private:
  Results replace(const Call& op) {
    if (const Exporter* row = find_exporter(op.op().name)) {
      const std::optional<DType> dtype = op.value_dtype();
      if (dtype && (row->dtypes & only(*dtype)) == 0) return op.in_wider_dtype();
      // A dropout draws only in its expansion.
      const bool draws = op.op().traits.random && !op.is(op::dropout);
      Results results = draws ? draw(op, *row) : row->build(op);
      if (!results.empty()) return results;
    }
    if (!op.op().expand) fail("ONNX has no operator for it");
    return ops::needs_widening(op) ? ops::widen_halves(op) : expand_node(op);
  }

  // ONNX draws anew in each node. Ours draw the same from one stream, as a dropout and its gradient
  // must, so they become one node.
  Results draw(const Call& op, const Exporter& row) {
    const Var key = ops::key_of(op);
    if (key.kind() != VarKind::state || key.name() != random_key_name)
      fail("ONNX cannot repeat a draw, as a given key or a body needs");
    const auto [entry, is_new] = draws_.try_emplace(op.integer("stream"), op, Results());
    auto& [first, results] = entry->second;
    if (is_new) results = row.build(op);
    if (&first.op() != &op.op() || first.attrs() != op.attrs() ||
        !std::ranges::equal(first.inputs(), op.inputs()))
      fail("ONNX cannot share a stream between different draws");
    return results;
  }

  // A formula may spell an extent in another way, or lose sight of it.
  static Results in_declared_shapes(const Call& op, Results results) {
    if (!Access::data(op).symbols.empty()) return results;
    for (std::size_t i = 0; i < op.outputs().size(); ++i) {
      const Shape& declared = op.output(i).shape();
      if (results[i].shape() != declared) results[i] = reshape(results[i], declared);
    }
    return results;
  }

  Operators& operators_;
  std::map<std::int64_t, std::pair<Node, Results>> draws_;
};

}  // namespace

bool is_literal(Var variable, const Graph& source) {
  if (variable.kind() != VarKind::constant || notes_of(variable).is_optional_input) return false;
  const Var original = source.find(variable.name());
  return !original.exists() || original.kind() != VarKind::constant || has_default_name(original);
}

Graph translate(const Graph& graph, Operators& operators) {
  // Frozen weights stay as they are, under their names. A dropout may yet be switched on.
  const auto fold_literals = [&](const Rewrite& node) {
    const auto is_weight = [&](Var input) {
      return input.exists() && input.kind() == VarKind::constant && !is_literal(input, graph);
    };
    const bool stays = node.is(op::dropout) || std::ranges::any_of(node.inputs(), is_weight);
    return stays ? Results() : fold_constants(node);
  };
  Translator translator(operators);
  const Rules rules = {{"fold-empty-results", any_op, empty_results},
                       {"fold-literals", any_op, fold_literals},
                       {"translate", any_op, std::ref(translator)}};
  const std::optional<Graph> fused = with_n_bit_products(graph, operators);
  const Graph& source = fused ? *fused : graph;
  return rewrite(source, rules, {.also = source.optional_inputs()});
}

}  // namespace pullback::onnx::exporting
