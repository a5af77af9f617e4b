#include "lowering/packed_weights.hpp"

#include "kernels/gemm/gemm.hpp"
#include "kernels/gemm/matmul.hpp"
#include "lowering/conv_chain.hpp"
#include "lowering/lowered_op.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

constexpr std::size_t addend_input = 3;

// The input is [matrices, depth, columns], or has its last two axes swapped if `transposed`.
struct WeightMatrices {
  explicit WeightMatrices(const Node& op)
      : transposed(op.flag("transposed")),
        count(op.input().dim(0).value()),
        depth(op.input().dim(transposed ? 2 : 1).value()),
        columns(op.input().dim(transposed ? 1 : 2).value()) {}

  bool transposed;
  std::int64_t count, depth, columns;
};

const OpDef& pack_weights_op() {
  static const OpDef definition{
      .name = "pack_weights",
      .inputs = {{"w"}},
      .attrs = {{"transposed", AttrType::flag}},
      .infer = [](const Inference& op) -> Types {
        const WeightMatrices w(op);
        const DType dtype = op.input().dtype();
        return {{dtype, {w.count, kernels::packed_size(dtype, w.depth, w.columns)}}};
      },
      .kernel =
          [](Binding& op) {
            const WeightMatrices w(op);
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
      .name = "packed_matmul",
      .inputs = {{"a"},
                 {"b"},
                 {"bias", Role::value, Arity::optional},
                 {"addend", Role::value, Arity::optional}},
      .attrs = {{"columns", AttrType::dim}},
      .traits = {.in_place = addend_input, .epilogue = true},
      .infer = [](const Inference& op) -> Types {
        const Var a = op.input();
        return {{a.dtype(), with_extent(a.shape(), a.rank() - 1, op.dim("columns"))}};
      },
      .kernel =
          [](Binding& op) {
            const Var a = op.input();
            const kernels::MatmulShape shape{.rows = (element_count(a.shape()) / a.dim(-1)).value(),
                                             .columns = op.dim("columns").value(),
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

SpatialShape unpacked_filters(const Node& op) {
  return {op.dim("filters"), split_spatial(op).channels / conv_groups(op), op.dims("kernel")};
}

const OpDef& packed_conv_op() {
  static const OpDef definition{
      .name = "packed_conv",
      .inputs = {{"x"},
                 {"w"},
                 {"bias", Role::value, Arity::optional},
                 {"addend", Role::value, Arity::optional}},
      .attrs = conv_schema({{"filters", AttrType::dim}, {"kernel", AttrType::dims}}),
      .traits = {.in_place = addend_input, .epilogue = true},
      .infer = [](const Inference& op) -> Types {
        return {
            {op.input().dtype(), conv_result_shape(op, split_spatial(op), unpacked_filters(op))}};
      },
      .kernel =
          [](Binding& op) {
            const kernels::ConvShape shape = packed_conv_shape(op);
            op.count_flops(conv_flops(shape));
            return with_scratch(
                op, kernels::packed_conv_kernel(op.input().dtype(), shape, has_addend(op),
                                                op.epilogue(), op.threads()));
          },
      .simplify = join_conv_chain,
  };
  return definition;
}

// Products of very few rows are as quick on the weights as they lie.
bool gains_from_packing(const Node& op, const Dim& rows) {
  constexpr std::int64_t few_rows = 3;
  const Var w = op.input(1);
  return is_invariant(w) && !is_invariant(op.input()) && w.dtype() == float32 &&
         element_count(w.shape()) != 0 && rows.value() > few_rows;
}

}  // namespace

Var packed_matrices(Var w, const Shape& matrices, bool transposed) {
  return apply_lowered(pack_weights_op(), {reshape(w, matrices)}, {{"transposed", transposed}})[0];
}

kernels::ConvShape packed_conv_shape(const Node& op) {
  return bound_conv(op, split_spatial(op), unpacked_filters(op));
}

bool has_addend(const Node& op) { return op.input(addend_input).exists(); }

Results add_within_product(Var product, Var addend) {
  const Node op = product.producer();
  const bool in_tiles = op.is("packed_matmul") ||
                        (op.is("packed_conv") && !kernels::is_depthwise(packed_conv_shape(op)));
  if (!in_tiles || has_addend(op) || addend.shape() != product.shape()) return {};
  return apply_lowered(op.op(), {op.input(0), op.input(1), op.input(2), addend}, op.attrs());
}

Results lower_to_packed_matmul(const Node& op) {
  const Var a = op.input();
  const Var b = op.input(1);
  if (b.rank() != 2 || op.flag("transpose_a") ||
      !gains_from_packing(op, element_count(subshape(a.shape(), 0, a.rank() - 1)))) {
    return {};
  }
  // A single column runs as a row of dot products.
  const Dim columns = op.output().dim(-1);
  if (columns == 1) return {};
  const Var packed = packed_matrices(b, {1, b.dim(0), b.dim(1)}, op.flag("transpose_b"));
  return apply_lowered(packed_matmul_op(), {a, packed, op.input(2)}, {{"columns", columns}});
}

Var packed_filters(const Node& op) {
  const SpatialShape w = split_spatial(op, 1);
  const Dim groups = conv_groups(op);
  const Dim depth = element_count(w.size) * w.channels;
  return kernels::is_depthwise(bound_conv(op, split_spatial(op), w))
             ? permute(reshape(op.input(1), {groups, depth}), Ints{1, 0})
             : packed_matrices(op.input(1), {groups, w.batch / groups, depth}, true);
}

Results lower_to_packed_conv(const Node& op) {
  const SpatialShape y = split_spatial(op, op.output());
  if (!gains_from_packing(op, y.batch * element_count(y.size))) return {};
  const SpatialShape w = split_spatial(op, 1);
  return apply_lowered(
      packed_conv_op(), {op.input(), packed_filters(op), op.input(2)},
      window_attrs_of(op, {{"groups", conv_groups(op)}, {"filters", w.batch}, {"kernel", w.size}}));
}

}  // namespace pullback::ops
