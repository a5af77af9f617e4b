#include "lowering/forms/packed_weights.hpp"

#include "graph/op_names.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/gemm/matmul.hpp"
#include "lowering/invariance.hpp"
#include "lowering/lowered_op.hpp"
#include "lowering/rules.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

constexpr std::size_t addend_input = 3;

// The input's elements are [count, depth, columns], with the last two axes swapped if `transposed`.
struct WeightMatrices {
  bool transposed;
  std::int64_t count, depth, columns;

  bool operator==(const WeightMatrices&) const = default;
};

const OpDef& pack_weights_op() {
  static const OpDef definition{
      .name = "pack_weights",
      .inputs = {{"w"}},
      .infer = [](const Inference& op) -> Types {
        const auto& w = payload_of<WeightMatrices>(op);
        const DType dtype = op.input().dtype();
        return {{dtype, {w.count, kernels::packed_size(dtype, w.depth, w.columns)}}};
      },
      .kernel =
          [](Binding& op) {
            const auto& w = payload_of<WeightMatrices>(op);
            return kernels::packing_kernel(
                op.input().dtype(),
                {kernels::strided_offsets(w.count, w.depth * w.columns),
                 kernels::strided_offsets(w.depth, w.transposed ? 1 : w.columns),
                 kernels::strided_offsets(w.columns, w.transposed ? w.depth : 1)});
          },
  };
  return definition;
}

const OpDef& packed_matmul_op() {
  static const OpDef definition{
      .name = std::string(op::packed_matmul),
      .inputs = {{"a"},
                 {"b"},
                 {"bias", Role::value, Arity::optional},
                 {"addend", Role::value, Arity::optional}},
      .traits = {.in_place = addend_input, .epilogue = true},
      .infer = [](const Inference& op) -> Types {
        const Var a = op.input();
        return {{a.dtype(), with_extent(a.shape(), a.rank() - 1, payload_of<std::int64_t>(op))}};
      },
      .kernel =
          [](Binding& op) {
            const Var a = op.input();
            const kernels::MatmulShape shape{.rows = (element_count(a.shape()) / a.dim(-1)).value(),
                                             .columns = payload_of<std::int64_t>(op),
                                             .depth = a.dim(-1).value(),
                                             .packed_b = true,
                                             .adds = has_addend(op)};
            op.count_flops(2 * static_cast<double>(shape.rows * shape.columns * shape.depth));
            return with_scratch(
                op, kernels::matmul_kernel(a.dtype(), shape, op.epilogue(), op.threads()));
          },
  };
  return definition;
}

const OpDef& packed_conv_op() {
  static const OpDef definition{
      .name = std::string(op::packed_conv),
      .inputs = {{"x"},
                 {"w"},
                 {"bias", Role::value, Arity::optional},
                 {"addend", Role::value, Arity::optional}},
      .traits = {.in_place = addend_input, .epilogue = true},
      .infer = [](const Inference& op) -> Types {
        const auto& conv = payload_of<kernels::ConvShape>(op);
        Shape shape = {conv.batch};
        for (const kernels::WindowAxis& axis : conv.window) shape.emplace_back(axis.output);
        shape.emplace_back(conv.output_channels);
        return {{op.input().dtype(), shape}};
      },
      .kernel =
          [](Binding& op) {
            const kernels::ConvShape shape = payload_of<kernels::ConvShape>(op);
            op.count_flops(conv_flops(shape));
            return with_scratch(
                op, kernels::packed_conv_kernel(op.input().dtype(), shape, has_addend(op),
                                                op.epilogue(), op.threads()));
          },
  };
  return definition;
}

// With very few rows, dot products are as quick on weights that lie along the depth.
bool gains_from_packing(const Node& op, const Dim& rows, bool lie_along_depth) {
  constexpr std::int64_t few_rows = 3;
  const Var w = op.input(1);
  return is_invariant(w) && !is_invariant(op.input()) && is_floating(w.dtype()) &&
         element_count(w.shape()) != 0 && rows.value() > (lie_along_depth ? few_rows : 0);
}

}  // namespace

Var packed_matrices(Var w, const Shape& matrices, bool transposed) {
  const Ints extents = to_ints(matrices);
  const WeightMatrices layout{transposed, extents[0], extents[transposed ? 2 : 1],
                              extents[transposed ? 1 : 2]};
  return apply_lowered(pack_weights_op(), {w}, as_payload(layout))[0];
}

bool has_addend(const Node& op) { return op.input(addend_input).exists(); }

Results add_within_product(const Rewrite& op) {
  for (const std::size_t side : {0U, 1U}) {
    const Node product = op.input(side).producer();
    const Var addend = op.input(1 - side);
    const bool in_tiles =
        product.is(op::packed_matmul) ||
        (product.is(op::packed_conv) &&
         !kernels::runs_as_stencil(float32, payload_of<kernels::ConvShape>(product)));
    if (!in_tiles || !op.is_only_use(side) || has_addend(product) ||
        addend.shape() != op.input(side).shape())
      continue;
    return apply_lowered(product.op(),
                         {product.input(0), product.input(1), product.input(2), addend},
                         Access::data(product).payload);
  }
  return {};
}

Results pack_matmul_weights(const Rewrite& op) {
  const Var a = op.input();
  const Var b = op.input(1);
  if (b.rank() != 2 || op.flag("transpose_a") ||
      !gains_from_packing(op, element_count(subshape(a.shape(), 0, a.rank() - 1)),
                          op.flag("transpose_b"))) {
    return {};
  }
  // A gradient would want a second copy, turned the other way. Many rows hide the cost of packing
  // in each run, so large weights then stay alone in memory.
  constexpr std::int64_t many_rows = 128, large = 1 << 16;
  if ((Access::data(op).differentiated || is_gradient_node(op)) &&
      element_count(a.shape()).value() >= many_rows * a.dim(-1).value() &&
      element_count(b.shape()).value() >= large)
    return {};
  // A single column runs as a row of dot products.
  const Dim columns = op.output().dim(-1);
  if (columns == 1 || kernels::is_thin_product(a.dim(-1).value(), columns.value())) return {};
  const Var packed = packed_matrices(b, {1, b.dim(0), b.dim(1)}, op.flag("transpose_b"));
  return apply_lowered(packed_matmul_op(), {a, packed, op.input(2)}, as_payload(columns.value()));
}

Var packed_filters(const Node& op) {
  const SpatialShape w = split_spatial(op, 1);
  const Dim groups = conv_groups(op);
  const Dim depth = element_count(w.size) * w.channels;
  return kernels::runs_as_stencil(float32, bound_conv(op, split_spatial(op), w))
             ? permute(reshape(op.input(1), {w.batch, depth}), Ints{1, 0})
             : packed_matrices(op.input(1), {groups, w.batch / groups, depth}, true);
}

Results pack_conv_weights(const Rewrite& op) {
  const SpatialShape y = split_spatial(op, op.output());
  if (op.input().dtype() != float32 ||
      !gains_from_packing(op, y.batch * element_count(y.size), true))
    return {};
  return apply_lowered(packed_conv_op(), {op.input(), packed_filters(op), op.input(2)},
                       as_payload(bound_conv(op, split_spatial(op), split_spatial(op, 1))));
}

}  // namespace pullback::ops
