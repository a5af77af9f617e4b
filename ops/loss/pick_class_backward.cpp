#include <algorithm>

#include "core/dispatch.hpp"
#include "ops/kit/op.hpp"
#include "ops/loss/shared/classes.hpp"

namespace pullback {

namespace ops::pick_class_backward_op {
namespace {

std::int64_t class_axis(const Node& op) {
  return normalize_axis(op.integer("axis"), op.input(), 1);
}

Types infer(const Inference& op) {
  require_shape(op.input(1), "labels", op.input().shape());
  Shape shape = op.input().shape();
  shape.insert(shape.begin() + class_axis(op), op.dim("classes"));
  return {{op.input().dtype(), shape}};
}

Gradients vjp(const Backward& op) {
  return {apply_op("pick_class", {op.grad(), op.input(1)},
                   {{"axis", op.attr("axis")}, {"ignore_index", op.attr("ignore_index")}})};
}

Kernel kernel(Binding& op) {
  const LabelWalk walk(op, op.output().shape(), class_axis(op));
  const std::int64_t count = element_count(op.output().shape()).value();
  return dispatch_floating(op.input().dtype(), [&]<class T>() -> Kernel {
    return [walk, count](const Buffers& buffers) {
      T* dx = buffers.output<T>();
      parallel_for(count, 1, [&](std::int64_t begin, std::int64_t end) {
        std::fill(dx + begin, dx + end, T{0});
      });
      walk.for_each(buffers.input<std::int64_t>(1),
                    [&](std::int64_t row, std::int64_t at) { dx[at] = buffers.input<T>()[row]; });
    };
  });
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3}), Sampler::list({2, -1, 0})}, {{"classes", 3}, {"ignore_index", -1}}},
      {{make.floats({2, 3}), make.integers({2, 3}, 0, 4)}, {{"classes", 5}, {"axis", 1}}},
      {{make.floats({}), make.integers({}, 0, 1)}, {{"classes", 2}}},
      {{make.floats({0}), Sampler::list({})}, {{"classes", 2}}},
      {{make.floats({2}), Sampler::list({0})}, {{"classes", 2}}, "must have shape [2]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "pick_class_backward",
      .summary = "The gradient of pick_class: dy at each row's label, and 0 at the other classes.",
      .inputs = {{"dy"}, {"labels", Role::index}},
      .domain = Domain::floating,
      .attrs = class_schema({{"classes", AttrType::dim}}),
      .axes = {Carried::unnamed, {"axis"}},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::pick_class_backward_op
}  // namespace pullback
