#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"

namespace pullback::ops::integer_conv_op {
namespace {

// One group in float32 might run by Winograd's algorithm, which rounds.
Results expand(const Node& op) {
  const Var x = op.input(0), w = op.input(1), w_zero = op.input(3);
  require_codes(x, "x", op.input(2));
  require_codes(w, "w", w_zero);
  const SpatialShape filters = split_spatial(op, 1);
  if (op.input(2).exists()) require_shape(op.input(2), "x_zero_point", {});
  const bool is_list = w_zero.exists() && w_zero.rank() > 0;
  if (is_list) require_shape(w_zero, "w_zero_point", {filters.batch});
  const DType dtype = is_less(1, conv_groups(op)) == Truth::yes
                          ? exact_dtype(filters.channels * element_count(filters.size))
                          : float64;
  return {
      as_int32(conv_like(op, centered(x, op.input(2), dtype),
                         centered(w, is_list ? along_axis(w_zero, 0, w.rank()) : w_zero, dtype)))};
}

Samples samples(Sampler& make) {
  Samples all;
  for (const ConvExample& example : conv_examples()) {
    all.push_back(
        {{make.integers(example.x, 0, 255, uint8), make.integers(example.w, -128, 127, int8),
          make.integers({}, 0, 255, uint8), make.integers({example.w[0]}, -128, 127, int8)},
         example.attrs});
  }
  const Tensor x = Tensor::full(int8, {1, 40, 4, 4}, -128);
  const Tensor w = Tensor::full(uint8, {3, 40, 3, 3}, 255);
  all.push_back({{x, w, Tensor::full(int8, {}, 127)}, {{"pads", 1}}});
  all.push_back({{x, w, Tensor::full(int8, {40}, 0)}, {}, "must have shape []"});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "integer_conv",
      .summary = "The convolution of bytes less their zero points, exact modulo 2^32.",
      .inputs = {{"x", Role::any},
                 {"w", Role::any},
                 {"x_zero_point", Role::any, Arity::optional},
                 {"w_zero_point", Role::any, Arity::optional}},
      .attrs = conv_schema(),
      .no_gradient = "its result is int32",
      .expand = expand,
      .lower = lower_to_channels_last,
      .samples = samples,
  };
}

}  // namespace pullback::ops::integer_conv_op
