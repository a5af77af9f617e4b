#include "kernels/image/suppression.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::suppress_boxes_op {
namespace {

Types infer(const Inference& op) {
  const Var scores = op.input(1);
  if (scores.rank() != 3) fail("scores is {}, but must be [batch, classes, boxes].", scores);
  require_shape(op.input(0), "boxes", {scores.dim(0), scores.dim(2), 4});
  for (std::size_t i = 2; i < op.inputs().size(); ++i) {
    if (differ(element_count(op.input(i).shape()), 1))
      fail("{} is {}, but must be one number.", op.op().inputs[i].name, op.input(i));
  }
  return {{int64, scores.shape()}};
}

Kernel kernel(Binding& op) {
  const Ints scores = op.input_shape(1);
  return kernels::suppression_kernel(op.input().dtype(),
                                     {scores[0], scores[1], scores[2], op.flag("centered")});
}

Samples samples(Sampler& make) {
  const Tensor boxes = make.floats({2, 5, 4}, 0, 2);
  const Tensor scores = make.floats({2, 2, 5});
  const Tensor limit = Sampler::list({3});
  const Tensor low = Tensor::scalar(0.125);
  return {
      {{boxes, scores, limit, low, low}},
      {{boxes, scores, limit, low, low}, {{"centered", true}}},
      {{make.floats({1, 0, 4}), make.floats({1, 2, 0}), limit, low, low}},
      {{boxes, make.floats({2, 2, 3}), limit, low, low}, {}, "must have shape [2, 3, 4]"},
      {{boxes, scores, Sampler::list({1, 2}), low, low}, {}, "must be one number"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "suppress_boxes",
      .summary =
          "Non-maximum suppression with a fixed shape: per image and class, the kept boxes and "
          "then -1.",
      .inputs = {{"boxes"},
                 {"scores"},
                 {"max_boxes", Role::index},
                 {"iou_threshold"},
                 {"score_threshold"}},
      .domain = Domain::floating,
      .attrs = {{"centered", AttrType::flag, false}},
      .axes = {.carried = Carried::first, .shared = {2, 3, 4}},
      .infer = infer,
      .no_gradient = "its result is indices",
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::suppress_boxes_op
}  // namespace pullback
