#include "io/onnx/export/few_bits.hpp"

#include <bit>
#include <unordered_map>

#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"
#include "passes/edit/weight_uses.hpp"
#include "passes/rewrite.hpp"
#include "passes/simplify/rules.hpp"

namespace pullback::onnx::exporting {
namespace {

// The node's `dequantize`, if the operator can stand for both.
Node n_bit_weights(const Node& product) {
  const std::optional<WeightUse> use = weight_use(product);
  const Node codes = use ? use->values.producer() : Node();
  if (!codes || !use->has_outputs_first || codes.integer("bits") != 4) return {};
  const std::int64_t block = codes.integer("block");
  const Var zeros = codes.input(2);
  const bool suits = product.output().dtype() == float32 && use->values.dtype() == float32 &&
                     block >= 16 && std::has_single_bit(static_cast<std::uint64_t>(block)) &&
                     use->inputs() % block == 0 && use->stored.kind() == VarKind::constant &&
                     (!zeros.exists() || (zeros.kind() == VarKind::constant &&
                                          std::ranges::all_of(zeros.value().values<std::uint8_t>(),
                                                              [](int each) { return each < 16; })));
  return suits ? codes : Node();
}

}  // namespace

std::optional<Graph> with_n_bit_products(const Graph& graph, Operators& operators) {
  // The operator takes its codes block by block, and they keep their name in that shape.
  std::unordered_map<std::string, Ints> blocked;
  for (const Node& node : graph.nodes()) {
    if (const Node codes = n_bit_weights(node)) {
      const Ints matrix = to_ints(codes.output().shape());
      const std::int64_t block = codes.integer("block");
      blocked.try_emplace(codes.input().name(), Ints{matrix[0], matrix[1] / block, block / 2});
    }
  }
  if (blocked.empty()) return {};
  const auto as_operator = [&](const Rewrite& node) -> Results {
    const Node codes = n_bit_weights(node);
    if (!codes || !blocked.contains(codes.input().name())) return {};
    Graph& model = node.graph();
    const Var stored = codes.input(), zeros = codes.input(2);
    const Var y =
        Call(node, operators)
            .emit(fmt::format("{}.MatMulNBits", runtime_domain),
                  {node.input(), stored, codes.input(1),
                   zeros.exists() ? model.constant(ops::packed_nibbles(zeros.value())) : Var()},
                  {{"K", codes.output().dim(1).value()},
                   {"N", codes.output().dim(0).value()},
                   {"bits", std::int64_t{4}},
                   {"block_size", codes.integer("block")}})[0];
    return {node.input(2).exists() ? y + node.input(2) : y};
  };
  const Graph fused = rewrite(
      graph,
      {{"gather-codes", op::gather, ops::gather_codes}, {"n-bit-product", any_op, as_operator}},
      {.also = graph.optional_inputs()});
  Graph result = empty_like(graph);
  const auto in_blocks = [&](Var leaf) {
    const auto found = blocked.find(leaf.name());
    if (found == blocked.end()) return Var();
    const Var view =
        reshape(result.constant(leaf.name(), leaf.value().reshape(found->second)), leaf.shape());
    Access::data(view).name_is_generated = false;
    return view;
  };
  const Override unviewed(Access::data(result).building.interceptor, [](const Node& node) {
    const Operator* const own = Operators::of(node);
    if (own != nullptr) Access::data(node).inputs.begin()[1] = node.input(1).producer().input();
    return Results();
  });
  GraphCopier(fused, result, {.leaf = in_blocks}).copy_model(fused.optional_inputs());
  return result;
}

}  // namespace pullback::onnx::exporting
