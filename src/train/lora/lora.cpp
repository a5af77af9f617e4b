// Low-rank adaptation (Hu et al., 2021).
#include "train/lora/adaptation.hpp"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "graph/copy.hpp"
#include "graph/frozen.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "passes/rewrite.hpp"
#include "pullback/interpreter.hpp"
#include "pullback/ops/linalg.hpp"
#include "pullback/ops/nn.hpp"
#include "pullback/train/lora.hpp"

namespace pullback {
namespace {

std::string module_name(const std::string& weight) {
  constexpr std::string_view suffix = ".weight";
  return weight.ends_with(suffix) ? weight.substr(0, weight.size() - suffix.size()) : weight;
}

Var without_casts(Var x) {
  while (is_one_of(x.producer(), {op::cast, op::identity})) x = x.producer().input();
  return x;
}

// x down' or its like for up, in any of the forms that a file gives back.
std::optional<WeightUse> adapter_use(const Node& node, std::string_view suffix) {
  const std::optional<WeightUse> use = node ? weight_use(node) : std::nullopt;
  return use && use->stored.name().ends_with(suffix) ? use : std::nullopt;
}

std::optional<Adaptation> adaptation_at(const Node& sum) {
  if (!sum.is(op::add)) return {};
  const Node product = sum.input(0).producer(), second = without_casts(sum.input(1)).producer();
  const std::optional<WeightUse> weight = product ? weight_use(product) : std::nullopt;
  const std::optional<WeightUse> up = weight ? adapter_use(second, lora_up) : std::nullopt;
  if (!up) return {};
  const Node scaling = second.input().producer();
  const bool is_scaled = scaling.is(op::mul);
  const Var factor = is_scaled ? without_casts(scaling.input(1)) : Var();
  const auto down = adapter_use(is_scaled ? scaling.input().producer() : scaling, lora_down);
  if (!down || (is_scaled && (factor.kind() != VarKind::constant || factor.rank() > 0))) return {};
  return Adaptation{sum,          product,    *weight,
                    down->stored, up->stored, is_scaled ? factor.value().item() : 1};
}

// The weight with its adapters in it, as it is stored.
Tensor merged_value(const Adaptation& each) {
  const Var values = each.weight.values;
  Graph scratch;
  const Var w = scratch.constant(Interpreter(values.graph()).run(values));
  const Var change =
      matmul(scratch.constant(each.up.value()) * each.scale, scratch.constant(each.down.value()));
  return Interpreter(scratch, {.optimize = false})
      .run(cast(w + (each.weight.has_outputs_first ? change : transpose(change)), w.dtype()));
}

}  // namespace

std::vector<Adaptation> adaptations(const Graph& graph) {
  const std::vector<bool> live = live_variables(graph, graph.outputs());
  std::vector<Adaptation> found;
  std::unordered_set<Var> applied;
  for (const Node& node : graph.nodes()) {
    const auto own = live[Access::id(node.output())] ? adaptation_at(node) : std::nullopt;
    if (!own) continue;
    found.push_back(*own);
    applied.insert({own->down, own->up});
  }
  for (const Var each : graph.variables()) {
    if (live[Access::id(each)] && !each.producer() && is_adapter(each) && !applied.contains(each))
      fail(
          "the adapter \"{}\" is no longer applied as add_lora left it. Merge or save adapters "
          "before simplifying or exporting the model.",
          each.name());
  }
  if (found.empty()) fail("the model has no adapters. Call add_lora first.");
  return found;
}

Graph add_lora(const Graph& graph, std::string_view pattern, const LoraOptions& options) try {
  const double alpha = options.alpha.value_or(options.rank);
  if (options.rank < 1) fail("rank is {}, but must be at least 1.", options.rank);
  if (!std::isfinite(alpha) || alpha == 0)
    fail("alpha is {}, but must be finite and not 0.", alpha);
  std::unordered_set<std::string> chosen;
  for (const WeightUse& use : weight_uses(graph, pattern)) {
    if (!is_adapter(use.stored)) chosen.insert(use.stored.name());
    if (graph.find(module_name(use.stored.name()) + std::string(lora_up)).exists())
      fail("\"{}\" has adapters already. Merge those first, or train them.", use.stored.name());
  }
  if (chosen.empty()) fail("\"{}\" matches only adapters.", pattern);
  const auto adapt = [&](const Rewrite& node) -> Results {
    const std::optional<WeightUse> use = weight_use(node);
    if (!use || !chosen.contains(use->stored.name())) return {};
    Graph& model = node.graph();
    const DType dtype = promote(node.output().dtype(), float32);
    const auto adapter = [&](std::string_view suffix, const Ints& shape, const Initializer& start) {
      const std::string name = module_name(use->stored.name()) + std::string(suffix);
      const Var known = model.find(name);
      if (known.exists() && known.shape() != to_shape(shape))
        fail("\"{}\" is used both as it is and transposed.", use->stored.name());
      return known.exists() ? known : model.parameter(name, dtype, shape, start);
    };
    const double bound = 1 / std::sqrt(std::max<std::int64_t>(use->inputs(), 1));
    const Var down =
        adapter(lora_down, {options.rank, use->inputs()}, init::uniform({-bound, bound}));
    const Var up = adapter(lora_up, {use->outputs(), options.rank}, init::constant(0));
    const Var change =
        linear(linear(node.input(), down) * (alpha / static_cast<double>(options.rank)), up);
    return {node.output() + cast(change, node.output().dtype())};
  };
  Graph adapted = rewrite(graph, {{"add-adapters", any_op, adapt}}, {.also = graph.variables()});
  for (const Var each : adapted.variables()) {
    const bool trains = each.kind() == VarKind::parameter ||
                        (each.kind() == VarKind::state && is_floating(each.dtype()));
    if (trains && !is_adapter(each)) adapted.freeze(each);
  }
  return adapted;
} catch (...) {
  rethrow_to_user();
}

// The products get new weights, since the old ones may have other uses, as a tied embedding has.
Graph merge_lora(const Graph& graph) try {
  const std::vector<Adaptation> all = adaptations(graph);
  Graph merged = empty_like(graph);
  std::vector<std::pair<std::string, std::string>> heirs;
  {
    GraphCopier copier(graph, merged);
    copier.copy(graph.inputs());
    std::unordered_map<Var, Var> weights;
    for (const Adaptation& each : all) {
      Var& w = weights[each.up];
      if (!w.exists()) {
        w = merged.parameter(each.weight.stored.name() + "_merged", merged_value(each));
        heirs.emplace_back(w.name(), each.weight.stored.name());
      }
      const Node& product = each.product;
      const auto copied = [&](Var x) { return x.exists() ? copier.copy({&x, 1})[0] : x; };
      const Var x = copied(product.input()), bias = copied(product.input(2));
      const Var y = matmul(x, cast(w, x.dtype()),
                           {.transpose_b = each.weight.has_outputs_first, .bias = bias});
      copier.map(each.sum.output(), y.named(each.sum.output().name()));
    }
    copier.copy_model(graph.optional_inputs());
  }
  for (const auto& [own, old] : heirs) {
    if (!merged.find(old).exists()) merged[own].named(old);
  }
  for (const Var each : merged.variables()) {
    if (is_frozen(each)) merged.unfreeze(each);
  }
  return merged;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
