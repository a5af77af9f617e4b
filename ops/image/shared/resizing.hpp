// What resize shares with its gradient: which pixels go into which, and with what weights.
#pragma once

#include "kernels/image/resample.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The input `first`, then the settings size, scales and roi.
std::vector<InputSpec> resize_inputs(std::string first);

/// `own`, then the attributes of ResizeOptions.
std::vector<AttrSpec> resize_schema(std::vector<AttrSpec> own = {});

/// `name`, which is resize or its gradient, applied to x with the node's settings and attributes.
/// Those in `own` take precedence.
Var apply_with_resize_settings(const Node& op, std::string_view name, Var x, Attrs own);

/// The axes that the node resizes, in the order of its lists.
Ints resized_axes(const Node& op);

/// The vmap rule. It names those axes, which by default are the spatial ones.
Results map_resizing(const Batching& op);

/// One axis becomes `output` long, at a scale of up / down.
struct Scaling {
  Dim output, up, down;
};

/// One for each resized axis, or nothing while they depend on a value.
std::optional<std::vector<Scaling>> resize_scalings(const Node& op, const Shape& source);

/// All starts, then all ends; nothing while they depend on a value.
std::optional<std::vector<double>> resize_roi(const Node& op, std::size_t axes);

/// What `source` is resized to, or nothing while that depends on a value.
std::optional<Shape> resized_shape(const Node& op, const Shape& source);

/// The maps that resize a tensor of this concrete shape; at least one.
std::vector<kernels::Resampling> resize_maps(const Node& op, const Shape& source);

/// A forward call for samples, with the shapes of its input and result.
struct ResizeExample {
  Ints x, y;
  Attrs attrs;
  /// The inputs size, scales and roi.
  std::vector<std::optional<Tensor>> settings = {};

  Sample sample(const Tensor& first) const;
};

/// Each mode, setting and layout, growing and shrinking.
std::vector<ResizeExample> resize_examples();

}  // namespace pullback::ops
