#include "ops/image/shared/boxes.hpp"

#include "ops/indexing/shared/scattering.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"

namespace pullback::ops {

Var images_of_boxes(const Node& op) {
  const Var x = op.input(0);
  const Var boxes = op.input(1);
  if (x.rank() != 4) fail("x is {}, but must be a batch of 2-D images, of rank 4.", x);
  require_min_rank(boxes, "boxes", 2);
  require_shape(boxes, "boxes", {boxes.dim(0), 4});
  require_shape(op.input(2), "image_indices", {boxes.dim(0)});
  return checked_indices(op.input(2), x.dim(0));
}

Var box_coordinate(const Node& op, std::int64_t column) {
  return unsqueeze(narrow(check_finite(at_least_float32(op.input(1))), 1, column, 1), -1);
}

Samples box_samples(Sampler& make, double low, double high, const std::vector<Attrs>& calls) {
  const Tensor x = make.floats({2, 3, 4, 2});
  const Tensor boxes = make.floats({3, 4}, low, high);
  const Tensor images = Sampler::list({1, 0, 1});
  Samples samples = {
      {{x, make.floats({0, 4}), Sampler::list({})}, {{"size", 2}}},
      {{x, make.floats({3, 5}), images}, {{"size", 2}}, "must have shape [3, 4]"},
      {{x, boxes, Sampler::list({0})}, {{"size", 2}}, "must have shape [3]"},
      {{make.floats({2, 3, 4}), boxes, images}, {{"size", 2}}, "of rank 4"},
  };
  for (const Attrs& attrs : calls) samples.push_back({{x, boxes, images}, attrs});
  return samples;
}

}  // namespace pullback::ops
