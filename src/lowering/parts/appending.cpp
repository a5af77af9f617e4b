#include "lowering/parts/appending.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "core/memory.hpp"
#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/symbols.hpp"
#include "ops/kit/op.hpp"

namespace pullback {
namespace {

Kernel append_kernel(Binding& op) {
  const Ints shape = op.input_shape();
  const std::int64_t axis = op.integer("axis");
  const std::size_t all = dense_bytes(op.input().dtype(), shape);
  const std::size_t step = dense_bytes(op.input().dtype(), std::span(shape).subspan(axis + 1));
  const std::size_t pitch = step * shape[axis], added = step * op.input(1).dim(axis).value();
  const std::size_t first = step * op.dims("at")[0].value();
  return [=](const Buffers& buffers) {
    auto* const target = buffers.output<std::byte>();
    if (target != buffers.inputs[0]) std::memcpy(target, buffers.inputs[0], all);
    for (std::size_t i = 0; i < all / pitch; ++i)
      std::copy_n(buffers.input<std::byte>(1) + i * added, added, target + i * pitch + first);
  };
}

// The block with `more` from a place along the axis on.
Var append(Var block, Var more, std::int64_t axis, const Dim& at) {
  static const OpDef definition{
      .name = "append",
      .inputs = {{"block"}, {"more"}},
      .attrs = {{"axis", AttrType::integer}, {"at", AttrType::dims}},
      .traits = {.halves = true},
      .infer = [](const Inference& op) -> Types {
        const std::int64_t own = op.integer("axis");
        const Shape& shape = op.input().shape();
        if (ops::differ(shape, ops::with_extent(op.input(1).shape(), own, shape[own])))
          fail("cannot append {} to {}.", op.input(1), op.input());
        return {op.input().type()};
      },
      .kernel = append_kernel,
  };
  return apply_with_symbols(block.graph(), definition, {block, more},
                            {{"axis", axis}, {"at", Shape{at}}}, 0, {})[0];
}

// By variable: whether something needs it dense.
std::vector<bool> read_densely(const Graph& graph, const std::vector<int>& uses) {
  std::vector<bool> is_dense(uses.size());
  const std::vector<Node> nodes = graph.nodes();
  for (const Node& node : std::views::reverse(nodes)) {
    const auto is_used = [&](Var each) { return uses[Access::id(each)] > 0; };
    if (std::ranges::none_of(node.outputs(), is_used) ||
        is_one_of(node, {op::attend, op::scaled_dot_product_attention}))
      continue;
    if (is_one_of(node, {op::reshape, op::permute, op::slice, op::broadcast_to, op::expand,
                         op::repeat}) &&
        !is_dense[Access::id(node.output())])
      continue;
    for (const Var input : node.inputs()) {
      if (input.exists()) is_dense[Access::id(input)] = true;
    }
  }
  return is_dense;
}

std::vector<Appending> find_appendings(const Graph& graph, std::span<const Var> feeds,
                                       std::size_t outputs) {
  const std::vector<Var>& results = graph.outputs();
  const std::vector<int> uses = count_uses(graph, results);
  std::vector<bool> is_dense;
  std::vector<Appending> found;
  for (std::size_t i = 0; i < outputs; ++i) {
    const Node node = results[i].producer();
    if (!node.is(op::concat) || node.inputs().size() != 2) continue;
    const Var past = node.input();
    const std::size_t input = std::ranges::find(feeds, past) - feeds.begin();
    const Dim length = results[i].dim(node.axis());
    if (input == feeds.size() || uses[Access::id(past)] > 1 ||
        std::ranges::count(results, results[i]) > 1 || past.dim(node.axis()).is_constant() ||
        is_computed(graph, length))
      continue;
    if (is_dense.empty()) is_dense = read_densely(graph, uses);
    if (is_dense[Access::id(results[i])]) continue;
    // Blocks of one length share a symbol, so that their layers stay alike.
    const auto alike = std::ranges::find(found, length, &Appending::length);
    std::string spare = alike != found.end() ? alike->spare : fmt::format("_spare{}", i);
    while (Access::data(graph).symbols.contains(spare)) spare += '_';
    found.push_back({input, i, node.axis(), length, spare});
  }
  std::ranges::sort(found, {},
                    [&](const Appending& each) { return Access::id(results[each.output]); });
  return found;
}

}  // namespace

std::vector<Appending> make_room_to_append(Graph& graph, std::size_t inputs, std::size_t outputs) {
  const std::vector<Var> leaves = graph.inputs();
  std::vector<Appending> found = find_appendings(graph, std::span(leaves).first(inputs), outputs);
  if (found.empty()) return {};
  Graph roomy = empty_like(graph);
  {
    GraphData& data = Access::data(roomy);
    for (const std::string& name : given_symbols(graph)) add_symbol(data, name);
    GraphCopier copier(graph, roomy, {.keep_names = false});
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      Type type = leaves[i].type();
      if (const auto own = std::ranges::find(found, i, &Appending::input); own != found.end()) {
        add_symbol(data, own->spare);
        type.shape[own->axis] = own->length + own->spare;
      }
      copier.map(leaves[i], add_variable(data,
                                         {.kind = VarKind::input,
                                          .type = std::move(type),
                                          .weight = Access::data(leaves[i]).weight},
                                         "input"));
    }
    std::vector<Var> blocks;
    for (const auto& [input, output, axis, length, spare] : found) {
      const Node node = graph.outputs()[output].producer();
      const Var more = copier.copy(node.inputs())[1];
      const Override origin(data.building.origin, origin_of(node));
      blocks.push_back(append(copier[leaves[input]], more, axis, leaves[input].dim(axis)));
      copier.map(node.output(), narrow(blocks.back(), axis, 0, length));
    }
    std::vector<Var> results = copier.copy(graph.outputs());
    for (std::size_t i = 0; i < found.size(); ++i) results[found[i].output] = blocks[i];
    roomy.set_outputs(results);
  }
  graph = std::move(roomy);
  return found;
}

}  // namespace pullback
