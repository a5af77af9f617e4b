#include <algorithm>

#include "core/dispatch.hpp"
#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"

namespace pullback {

Var check_finite(Var x) { return apply_op("check_finite", {x}); }

namespace ops::check_finite_op {
namespace {

Kernel kernel(Binding& op) {
  const std::int64_t count = element_count(op.input().shape()).value();
  const std::string reason = op.has("reason") ? op.text("reason") : "";
  return dispatch_floating(op.input().dtype(), [&]<class T>() -> Kernel {
    return [count, reason](const Buffers& buffers) {
      const T* x = buffers.input<T>();
      for (std::int64_t i = 0; i < count; ++i) {
        if (std::isfinite(x[i])) continue;
        if (!reason.empty()) fail("{}", reason);
        fail("element {} is {}.", i, std::isnan(x[i]) ? "NaN" : "infinite");
      }
      if (buffers.output<T>() != x) std::copy_n(x, count, buffers.output<T>());
    };
  });
}

}  // namespace

OpDef define() {
  return {
      .name = "check_finite",
      .summary =
          "x, unless an element is NaN or infinite, which fails the run, with the reason if there "
          "is one.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {{"reason", AttrType::text, Attr()}},
      .traits = {.in_place = 0},
      .axes = {Carried::unnamed},
      .infer = [](const Inference& op) -> Types { return {like(op.input())}; },
      .vjp = [](const Backward& op) -> Gradients { return {op.grad()}; },
      .kernel = kernel,
      .samples = [](Sampler& make) { return unary_samples(make); },
  };
}

}  // namespace ops::check_finite_op
}  // namespace pullback
