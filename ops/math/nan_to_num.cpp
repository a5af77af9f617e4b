#include <limits>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var nan_to_num(Var x, const NanToNumOptions& options) {
  return apply_op("nan_to_num", {x},
                  {{"nan", options.nan}, {"posinf", options.posinf}, {"neginf", options.neginf}});
}

namespace ops::nan_to_num_op {
namespace {

double largest_finite(DType dtype) {
  if (is_half(dtype)) return dtype == float16 ? 0x1.ffcp15 : 0x1.fep127;
  return dtype == float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

Results expand(const Node& op) {
  const Var x = op.input();
  const double largest = largest_finite(x.dtype());
  const double high = op.has("posinf") ? op.number("posinf") : largest;
  const double low = op.has("neginf") ? op.number("neginf") : -largest;
  const Var bounded = where(equal(x, infinity), high, where(equal(x, -infinity), low, x));
  return {where(is_nan(x), op.number("nan"), bounded)};
}

Samples samples(Sampler& make) {
  Samples all = unary_samples(make);
  all.push_back({{make.floats({3})}, {{"nan", 1}, {"posinf", 9}, {"neginf", -9}}});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "nan_to_num",
      .summary =
          "x with NaN and the infinities replaced, by default with 0 and the largest numbers.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {{"nan", AttrType::number, 0},
                {"posinf", AttrType::number, Attr()},
                {"neginf", AttrType::number, Attr()}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::nan_to_num_op
}  // namespace pullback
