#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var non_max_suppression(Var boxes, Var scores, const NonMaxSuppressionOptions& options) {
  return apply_op("non_max_suppression", {boxes, scores},
                  {{"max_boxes", options.max_boxes},
                   {"iou_threshold", options.iou_threshold},
                   {"score_threshold", options.score_threshold},
                   {"centered", options.centered}});
}

namespace ops::non_max_suppression_op {
namespace {

Results expand(const Node& op) {
  const Var boxes = op.input(0);
  const Var scores = op.input(1);
  const bool single = scores.rank() == 1;
  if (single) require_shape(boxes, "boxes", {scores.dim(0), 4});
  if (op.integer("max_boxes") < 0)
    fail("max_boxes is {}, but must be at least 0.", op.integer("max_boxes"));
  const auto input_or = [&](std::size_t input, const Operand& attr) {
    return op.input(input).exists() ? op.input(input) : attr;
  };
  const Var kept =
      apply_op("suppress_boxes",
               {single ? unsqueeze(boxes, 0) : boxes, single ? unsqueeze(scores, {0, 1}) : scores,
                input_or(2, op.integer("max_boxes")), input_or(3, op.number("iou_threshold")),
                input_or(4, op.number("score_threshold"))},
               {{"centered", op.flag("centered")}});
  const Var places = nonzero(kept >= 0);
  const Var indices = gather_nd(kept, places);
  return {single ? indices : concat({narrow(places, 1, 0, 2), unsqueeze(indices, 1)}, 1)};
}

Samples samples(Sampler& make) {
  const Tensor boxes = make.floats({6, 4}, 0, 2);
  const Tensor scores = make.floats({6});
  return {
      {{boxes, scores}, {{"iou_threshold", 0.125}}},
      {{boxes, scores}, {{"max_boxes", 2}, {"score_threshold", -1}, {"centered", true}}},
      {{make.floats({2, 5, 4}, 0, 2), make.floats({2, 3, 5}), Sampler::list({2}),
        Tensor::scalar(0.25), Tensor::scalar(0.0)}},
      {{make.floats({0, 4}), make.floats({0})}},
      {{boxes, make.floats({5})}, {}, "must have shape [5, 4]"},
      {{boxes, scores}, {{"max_boxes", -1}}, "at least 0"},
  };
}

}  // namespace

OpDef define() {
  const NonMaxSuppressionOptions defaults;
  return {
      .name = "non_max_suppression",
      .summary =
          "The best boxes that do not overlap a better one. Inputs override attributes of their "
          "name.",
      .inputs = {{"boxes"},
                 {"scores"},
                 {"max_boxes", Role::index, Arity::optional},
                 {"iou_threshold", Role::value, Arity::optional},
                 {"score_threshold", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs = {{"max_boxes", AttrType::integer, defaults.max_boxes},
                {"iou_threshold", AttrType::number, defaults.iou_threshold},
                {"score_threshold", AttrType::number, defaults.score_threshold},
                {"centered", AttrType::flag, false}},
      .no_gradient = "its result is indices",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::non_max_suppression_op
}  // namespace pullback
