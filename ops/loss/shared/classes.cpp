#include "ops/loss/shared/classes.hpp"

#include "graph/index.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

Var checked_labels(const Node& op) {
  const Var labels = op.input(1);
  if (differ(labels.shape(), row_shape(op))) {
    fail("labels is {}, but {} with its classes on axis {} needs integer labels of shape {}.",
         labels, op.input(), op.integer("axis"), row_shape(op));
  }
  return labels;
}

Var ignored_rows(const Node& op) {
  return equal(as_index(checked_labels(op)), op.integer("ignore_index"));
}

}  // namespace

std::vector<AttrSpec> class_schema(const std::vector<AttrSpec>& others) {
  std::vector<AttrSpec> schema = {{"axis", AttrType::integer, -1},
                                  {"ignore_index", AttrType::integer, Attr()}};
  schema.insert(schema.end(), others.begin(), others.end());
  return schema;
}

Shape row_shape(const Node& op) {
  Shape shape = op.input().shape();
  shape.erase(shape.begin() + op.axis());
  return shape;
}

Var score_of_label(const Node& op, Var x) {
  return apply_op("pick_class", {x, checked_labels(op)},
                  {{"axis", op.axis()}, {"ignore_index", op.attr("ignore_index")}});
}

Var class_weights(const Node& op) {
  const Var weights = op.input(2);
  if (!weights.exists()) return {};
  require_shape(weights, "weights", {op.input().dim(op.axis())});
  return along_axis(weights, op.axis(), op.input().rank());
}

Var clear_ignored_rows(const Node& op, Var x) {
  if (!op.has("ignore_index")) return x;
  return where(reshape(ignored_rows(op), with_extent(op.input().shape(), op.axis(), 1)), 0, x);
}

Var total_label_weight(const Node& op) {
  const DType wide = promote(op.input().dtype(), float32);
  if (const Var weights = class_weights(op); weights.exists()) {
    return sum(cast(score_of_label(op, broadcast_to(weights, op.input().shape())), wide));
  }
  return op.has("ignore_index") ? sum(1 - cast(ignored_rows(op), wide)) : Var();
}

Samples label_samples(Sampler& make) {
  return {
      {{make.floats({5, 3}), make.integers({5}, 0, 2)}},
      {{make.floats({2, 3, 4}), make.integers({2, 4}, 0, 2, uint8)}, {{"axis", 1}}},
      {{make.floats({4, 3}), Sampler::list({2, -100, 0, 1})}, {{"ignore_index", -100}}},
      {{make.floats({3}), make.integers({}, 0, 2)}},
      {{make.floats({0, 3}), Sampler::list({})}},
      {{make.floats({2, 3}), make.integers({3}, 0, 1)}, {}, "shape [2]"},
  };
}

Samples label_loss_samples(Sampler& make) {
  Samples samples = label_samples(make);
  for (const char* reduction : {"none", "sum", "mean"}) {
    samples.push_back({{make.floats({3, 4}), Sampler::list({2, 1, 0, 2}), make.floats({3}, 0.5, 2)},
                       {{"axis", 0}, {"ignore_index", 1}, {"reduction", reduction}}});
  }
  samples.push_back(
      {{make.floats({2, 3}), Sampler::list({0, 1}), make.floats({2})}, {}, "must have shape [3]"});
  return samples;
}

LabelWalk::LabelWalk(const Node& op, const Shape& scores, std::int64_t axis)
    : shape(around_axis(scores, axis)) {
  if (op.has("ignore_index")) ignored = op.integer("ignore_index");
}

}  // namespace pullback::ops
