#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/quantization.hpp"

namespace pullback {

Var dequantize(Var codes, Var scales, const DequantizeOptions& options) {
  return apply_op("dequantize", {codes, scales, options.zero_points},
                  {{"bits", options.bits}, {"block", options.block}, {"odd", options.odd}});
}

namespace ops::dequantize_op {
namespace {

Types infer(const Inference& op) {
  const Var codes = op.input();
  const std::int64_t bits = op.integer("bits"), block = op.integer("block");
  require_codes(codes, "codes", op.input(2));
  require_min_rank(codes, "codes", 1);
  if (bits != 8 && bits != 4) fail("bits is {}, but must be 8 or 4.", bits);
  if (bits == 4 && codes.dtype() != uint8) fail("codes of 4 bits are uint8, not {}.", codes);
  if (bits == 8 && op.flag("odd")) fail("odd is only for codes of 4 bits.");
  if (block < 0 || block > 1 << 30) fail("block is {}, but must be from 0 to 2^30.", block);
  const std::int64_t last = codes.rank() - 1;
  const Dim columns = codes.dim(last) * (8 / bits) - (op.flag("odd") ? 1 : 0);
  const Shape blocks =
      block == 0 && op.input(1).rank() == 0
          ? Shape()
          : with_extent(codes.shape(), last, block == 0 ? 1 : (columns - 1) / block + 1);
  require_shape(op.input(1), "scales", blocks);
  if (op.input(2).exists()) require_shape(op.input(2), "zero_points", blocks);
  return {{op.input(1).dtype(), with_extent(codes.shape(), last, columns)}};
}

Results expand(const Node& op) {
  const Shape& shape = op.output().shape();
  const DType dtype = op.output().dtype();
  const std::int64_t block = op.integer("block");
  const auto per_element = [&](Var x) {
    return block == 0 ? x : narrow(repeat(x, block, -1), -1, 0, shape.back());
  };
  Var steps = cast(op.input(), dtype);
  if (op.integer("bits") == 4) {
    steps = unpacked_nibbles(steps, shape.back());
    if (!op.input(2).exists()) steps = steps - 8;
  }
  if (op.input(2).exists()) steps = steps - per_element(cast(op.input(2), dtype));
  return {steps * per_element(op.input(1))};
}

Results lower(const Node& op) {
  if (op.output().dtype() != float32) return expand(op);
  if (op.input(1).rank() > 0) return {};
  const Shape rows = with_extent(op.input().shape(), op.input().rank() - 1, 1);
  return reapply(op, {op.input(), broadcast_to(op.input(1), rows),
                      op.input(2).exists() ? broadcast_to(op.input(2), rows) : Var()});
}

Kernel kernel(Binding& op) {
  const kernels::StoredLayout layout = stored_layout(op);
  const std::int64_t columns = layout.columns;
  return [=, rows = element_count(op.output().shape()).value() / columns,
          widen = kernels::format_routines(layout.format).widen](const Buffers& buffers) {
    const kernels::StoredMatrix w{layout, buffers.inputs[0], buffers.input<float>(1),
                                  buffers.inputs[2]};
    parallel_for(rows, columns, [&](std::int64_t begin, std::int64_t end) {
      widen(w, {begin, end - begin}, {0, columns}, buffers.output<float>() + begin * columns,
            columns);
    });
  };
}

Samples samples(Sampler& make) {
  const Tensor extremes = Tensor::from<std::int8_t>({1, 4}, {-128, 127, 0, -1});
  const Tensor bytes = make.integers({3, 37}, 0, 255, uint8);
  return {
      {{extremes, make.floats({1, 1})}},
      {{bytes, make.floats({}), make.integers({}, 0, 255, uint8)}},
      {{extremes, make.floats({1, 2}), Tensor::from<std::int8_t>({1, 2}, {127, -128})},
       {{"block", 2}}},
      {{bytes, make.floats({3, 2}), make.integers({3, 2}, 0, 255, uint8)}, {{"block", 20}}},
      {{bytes, make.floats({3, 3})}, {{"bits", 4}, {"block", 32}}},
      {{bytes, make.floats({3, 11}), make.integers({3, 11}, 0, 15, uint8)},
       {{"bits", 4}, {"block", 7}, {"odd", true}}},
      {{make.integers({0, 2}, 0, 9, uint8), make.floats({0, 1})}, {{"bits", 4}}},
      {{bytes, make.floats({3, 2})}, {{"bits", 4}, {"block", 32}}, "must have shape [3, 3]"},
      {{extremes, make.floats({1, 1})}, {{"bits", 4}}, "4 bits are uint8"},
      {{extremes, make.floats({1, 1})}, {{"block", std::int64_t{1} << 62}}, "from 0 to 2^30"},
      {{bytes, make.floats({3, 1})}, {{"bits", 2}}, "must be 8 or 4"},
      {{make.integers({2}, 0, 9), make.floats({1})}, {}, "must be int8 or uint8"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "dequantize",
      .summary =
          "(code - zero point) * scale, for codes of 8 or 4 bits in blocks along the last axis.",
      .inputs = {{"codes", Role::any}, {"scales"}, {"zero_points", Role::any, Arity::optional}},
      .domain = Domain::floating,
      .attrs = {{"bits", AttrType::integer, 8},
                {"block", AttrType::integer, 0},
                {"odd", AttrType::flag, false}},
      .infer = infer,
      .expand = expand,
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::dequantize_op
}  // namespace pullback
