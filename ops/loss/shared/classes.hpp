// What ops share that take scores with a class axis, and an integer label for each row of them.
#pragma once

#include "core/fail.hpp"
#include "kernels/tiling/axis.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The attributes `axis` and `ignore_index`, then `others`.
std::vector<AttrSpec> class_schema(const std::vector<AttrSpec>& others = {});

/// The shape of the first input without its class axis.
Shape row_shape(const Node& op);

/// The second input, as one label per row, and x's score for it; 0 in rows that are ignored.
Var score_of_label(const Node& op, Var x);

/// The third input, one weight per class, shaped to broadcast to the first. None if it is absent.
Var class_weights(const Node& op);

/// x, of the first input's shape, with zeros in the rows that are ignored.
Var clear_ignored_rows(const Node& op, Var x);

/// What the mean of a loss over labels divides by; none if that is the number of rows.
Var total_label_weight(const Node& op);

/// Scores and labels: ranks 1 to 3, an ignored label, an empty batch and a mismatch.
Samples label_samples(Sampler& make);
/// Those, and some with class weights and each reduction.
Samples label_loss_samples(Sampler& make);

/// Finds the labelled elements of a tensor of scores.
struct LabelWalk {
  LabelWalk(const Node& op, const Shape& scores, std::int64_t axis);

  /// Calls `body(row, offset of the label's score)` for each row that is not ignored.
  template <class Body>
  void for_each(const std::int64_t* labels, const Body& body) const {
    for (std::int64_t outer = 0, row = 0; outer < shape.outer; ++outer) {
      for (std::int64_t inner = 0; inner < shape.inner; ++inner, ++row) {
        const std::int64_t label = labels[row];
        if (label == ignored) continue;
        if (label < 0 || label >= shape.extent) {
          fail(
              "the label {} in row {} is out of range for {} classes. Use labels from 0 to {}, or "
              "skip this one with ignore_index.",
              label, row, shape.extent, shape.extent - 1);
        }
        body(row, (outer * shape.extent + label) * shape.inner + inner);
      }
    }
  }

  kernels::AroundAxis shape;
  std::optional<std::int64_t> ignored;
};

}  // namespace pullback::ops
