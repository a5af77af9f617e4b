// What ops share that sample boxes of images. Their inputs are x, boxes and image_indices.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Checks the shapes of the inputs, and gives the image indices, in range.
Var images_of_boxes(const Node& op);

/// One coordinate of each box, as [boxes, 1, 1]. A box that is not finite fails the run.
Var box_coordinate(const Node& op, std::int64_t column);

/// Valid calls of such an op with boxes in [low, high), one for each list of attributes, and some
/// invalid ones.
Samples box_samples(Sampler& make, double low, double high, const std::vector<Attrs>& calls);

}  // namespace pullback::ops
