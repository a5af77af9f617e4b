#include <algorithm>

#include "core/dispatch.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/classes.hpp"

namespace pullback {

namespace ops::pick_class_op {
namespace {

Types infer(const Inference& op) {
  require_shape(op.input(1), "labels", row_shape(op));
  return {{op.input().dtype(), row_shape(op)}};
}

Gradients vjp(const Backward& op) {
  Attrs attrs = op.attrs();
  attrs.emplace_back("classes", op.input().dim(op.axis()));
  return {apply_op("pick_class_backward", {op.grad(), op.input(1)}, attrs)};
}

Kernel kernel(Binding& op) {
  const LabelWalk walk(op, op.input().shape(), op.axis());
  return dispatch_floating(op.input().dtype(), [&]<class T>() -> Kernel {
    return [walk](const Buffers& buffers) {
      T* y = buffers.output<T>();
      std::fill_n(y, walk.shape.outer * walk.shape.inner, T{0});
      walk.for_each(buffers.input<std::int64_t>(1),
                    [&](std::int64_t row, std::int64_t at) { y[row] = buffers.input<T>()[at]; });
    };
  });
}

}  // namespace

OpDef define() {
  return {
      .name = "pick_class",
      .summary = "Each row's score for its label, or 0 if that is ignored. Checks the labels.",
      .inputs = {{"scores"}, {"labels", Role::index}},
      .domain = Domain::floating,
      .attrs = class_schema(),
      .axes = {Carried::unnamed, {"axis"}},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = label_samples,
  };
}

}  // namespace ops::pick_class_op
}  // namespace pullback
