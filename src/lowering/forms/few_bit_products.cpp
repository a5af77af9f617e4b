// Products that read bytes or stored weights as they are.
#include "core/dispatch.hpp"
#include "graph/op_names.hpp"
#include "kernels/few_bits/integer_product.hpp"
#include "kernels/few_bits/stored_product.hpp"
#include "lowering/lowered_op.hpp"
#include "lowering/rules.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"

namespace pullback::ops {
namespace {

struct Widening {
  kernels::StoredLayout w;
  bool transposes;
  Shape result;

  bool operator==(const Widening&) const = default;
};

const OpDef& widening_matmul_op() {
  static const OpDef definition{
      .name = "widening_matmul",
      .inputs = {{"a"},
                 {"codes", Role::any},
                 {"bias", Role::value, Arity::optional},
                 {"scales", Role::value, Arity::optional},
                 {"zero_points", Role::any, Arity::optional}},
      .traits = {.epilogue = true, .halves = true},
      .infer =
          [](const Inference& op) { return Types{{float32, payload_of<Widening>(op).result}}; },
      .kernel =
          [](Binding& op) {
            const auto& [w, transposes, result] = payload_of<Widening>(op);
            const std::int64_t rows = (element_count(result) / result.back()).value();
            const std::int64_t stored_rows = op.input(1).dim(0).value();
            op.count_flops(2 * static_cast<double>(rows * stored_rows * w.columns));
            return with_scratch(op,
                                kernels::stored_product_kernel({w, rows, stored_rows, transposes},
                                                               op.epilogue(), op.threads()));
          },
  };
  return definition;
}

// The zero points are one for all columns, or one for each.
Var packed_bytes(Var w, Var zero_points, const kernels::ByteWeights& layout) {
  static const OpDef definition{
      .name = "pack_bytes",
      .inputs = {{"w", Role::any}, {"zero_points", Role::any, Arity::optional}},
      .infer = [](const Inference& op) -> Types {
        return {{int32, {kernels::packed_words(payload_of<kernels::ByteWeights>(op))}}};
      },
      .kernel =
          [](Binding& op) {
            return kernels::byte_packing_kernel(payload_of<kernels::ByteWeights>(op));
          },
  };
  if (zero_points.exists())
    zero_points = broadcast_to(reshape(zero_points, {-1}), {layout.columns});
  return apply_lowered(definition, {w, zero_points}, as_payload(layout))[0];
}

struct ByteProduct {
  kernels::ConvShape conv;
  Shape result;

  bool operator==(const ByteProduct&) const = default;
};

// For a node whose inputs are x, w and their zero points.
Results byte_product(const Node& op, const kernels::ConvShape& conv, bool transposed) {
  static const OpDef definition{
      .name = "byte_product",
      .inputs = {{"x", Role::any}, {"w", Role::any}, {"zero_point", Role::any, Arity::optional}},
      .traits = {.epilogue = true},
      .infer = [](const Inference& node) -> Types {
        return {{int32, payload_of<ByteProduct>(node).result}};
      },
      .kernel =
          [](Binding& node) {
            const kernels::ConvShape& shape = payload_of<ByteProduct>(node).conv;
            node.count_flops(conv_flops(shape));
            return with_scratch(node,
                                kernels::integer_product_kernel(shape, node.input().dtype() == int8,
                                                                node.epilogue(), node.threads()));
          },
  };
  const kernels::ByteWeights w{kernels::tap_count(conv) * conv.input_channels, conv.output_channels,
                               transposed, op.input(1).dtype() == int8};
  return apply_lowered(definition,
                       {op.input(), packed_bytes(op.input(1), op.input(3), w), op.input(2)},
                       as_payload(ByteProduct{conv, op.output().shape()}));
}

bool has_no_elements(const Node& op) {
  return element_count(op.input().shape()) == 0 || element_count(op.output().shape()) == 0;
}

}  // namespace

Results widen_within_product(const Rewrite& op) {
  const Node source = op.input(1).producer();
  if (op.input().dtype() != float32 || op.input(1).rank() != 2 || op.flag("transpose_a") ||
      has_no_elements(op))
    return {};
  Widening widening{{}, op.flag("transpose_b"), op.output().shape()};
  if (source.is(op::dequantize)) {
    widening.w = stored_layout(source);
  } else if (source.is(op::cast) && is_half(source.input().dtype())) {
    widening.w = {source.input().dtype() == float16 ? kernels::WeightFormat::float16
                                                    : kernels::WeightFormat::bfloat16,
                  source.input().dim(1).value()};
  } else {
    return {};
  }
  return apply_lowered(widening_matmul_op(),
                       {op.input(), source.input(), op.input(2), source.input(1), source.input(2)},
                       as_payload(std::move(widening)));
}

Results multiply_bytes(const Rewrite& op) {
  const Var a = op.input(), a_zero = op.input(2), b_zero = op.input(3);
  if (op.input(1).rank() != 2 || has_no_elements(op)) return {};
  const bool transposed = op.flag("transpose_b");
  const auto varies_along_depth = [&] {
    return transposed ? b_zero.rank() > 0 && b_zero.dim(-1) != 1
                      : b_zero.rank() > 1 && b_zero.dim(0) != 1;
  };
  if ((a_zero.exists() && element_count(a_zero.shape()) != 1) ||
      (b_zero.exists() && varies_along_depth()))
    return {};
  const std::int64_t depth = a.dim(-1).value();
  return byte_product(
      op, {element_count(a.shape()).value() / depth, depth, op.output().dim(-1).value(), 1, {}},
      transposed);
}

Results convolve_bytes(const Rewrite& op) {
  if (conv_groups(op) != 1 || has_no_elements(op)) return {};
  return byte_product(op, bound_conv(op, split_spatial(op), split_spatial(op, 1)), true);
}

}  // namespace pullback::ops
