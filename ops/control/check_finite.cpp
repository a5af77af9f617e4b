#include <algorithm>

#include "core/dispatch.hpp"
#include "ops/support/elementwise.hpp"
#include "ops/support/op.hpp"
#include "pullback/ops/control.hpp"

namespace pullback {

Var check_finite(Var x) { return apply_op("check_finite", {x}); }

namespace ops::check_finite_op {
namespace {

Kernel kernel(Binding& op) {
  const std::int64_t count = element_count(op.input().shape()).value();
  return dispatch_floating(op.input().dtype(), [&]<class T>() -> Kernel {
    return [count](const Buffers& buffers) {
      const T* x = buffers.input<T>();
      for (std::int64_t i = 0; i < count; ++i) {
        if (!std::isfinite(x[i]))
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
      .summary = "x, unless an element is NaN or infinite, which fails the run.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .traits = {.in_place = 0},
      .infer = [](const Inference& op) -> Types { return {like(op.input())}; },
      .vjp = [](const Backward& op) -> Gradients { return {op.grad()}; },
      .kernel = kernel,
      .samples = [](Sampler& make) { return unary_samples(make); },
  };
}

}  // namespace ops::check_finite_op
}  // namespace pullback
