#include "ops/kit/bounded_attr.hpp"

#include <cmath>

#include "ops/kit/channels.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var local_response_norm(Var x, const LocalResponseNormOptions& options) {
  return apply_op("local_response_norm", {x},
                  {{"size", options.size},
                   {"alpha", options.alpha},
                   {"beta", options.beta},
                   {"bias", options.bias},
                   {"layout", options.layout}});
}

namespace ops::local_response_norm_op {
namespace {

Results expand(const Node& op) {
  // A half type could not hold the squares.
  const Var x = at_least_float32(op.input());
  const std::int64_t axis = channel_axis(op);
  const std::int64_t size = count_attr(op, "size");
  const auto base_in = [&](double unit) {
    const Var squares = pad(square(x * unit), {(size - 1) / 2, size / 2}, {.axes = axis});
    Var total = narrow(squares, axis, 0, x.dim(axis));
    for (std::int64_t i = 1; i < size; ++i) total = total + narrow(squares, axis, i, x.dim(axis));
    return total * (op.number("alpha") / static_cast<double>(size)) +
           op.number("bias") * unit * unit;
  };
  // Where the squares overflow, they are taken of a smaller x.
  const double unit = x.dtype() == float64 ? 0x1p-520 : 0x1p-70;
  const double beta = op.number("beta");
  const Var base = base_in(1);
  const Var overflows = is_inf(base);
  const Var y = where(overflows, x * unit * std::pow(unit, 2 * beta - 1), x) *
                pow(where(overflows, base_in(unit), base), -beta);
  return {cast(y, op.input().dtype())};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 6, 2})}, {{"alpha", 0.5}}},
      {{make.floats({2, 2, 5})},
       {{"size", 2}, {"alpha", 1}, {"beta", 0.5}, {"bias", 2}, {"layout", "NHWC"}}},
      {{make.floats({0, 3})}},
      {{make.floats({2, 3})}, {{"size", 0}}, "at least 1"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "local_response_norm",
      .summary = "Damps each element by the squares of its neighbouring channels.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {{"size", AttrType::integer, 5},
                {"alpha", AttrType::number, 1e-4},
                {"beta", AttrType::number, 0.75},
                {"bias", AttrType::number, 1.0},
                layout_attr()},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::local_response_norm_op
}  // namespace pullback
