#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var is_close(const Operand& a, const Operand& b, const IsCloseOptions& options) {
  return apply_op(
      "is_close", {a, b},
      {{"rtol", options.rtol}, {"atol", options.atol}, {"equal_nan", options.equal_nan}});
}

namespace ops::is_close_op {
namespace {

Results expand(const Node& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Var within = abs(a - b) <= op.number("atol") + op.number("rtol") * abs(b);
  const Var close = equal(a, b) | (within & is_finite(b));
  return {op.flag("equal_nan") ? close | (is_nan(a) & is_nan(b)) : close};
}

Samples samples(Sampler& make) {
  Samples all = binary_samples(make);
  all.push_back(
      {{make.floats({9}), make.floats({9})}, {{"rtol", 0.5}, {"atol", 0.5}, {"equal_nan", true}}});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "is_close",
      .summary = "Whether |a - b| <= atol + rtol * |b|. An infinity is close to itself alone.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::floating,
      .attrs = {{"rtol", AttrType::number, 1e-5},
                {"atol", AttrType::number, 1e-8},
                {"equal_nan", AttrType::flag, false}},
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::is_close_op
}  // namespace pullback
