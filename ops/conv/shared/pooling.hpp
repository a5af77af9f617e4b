// What pooling ops and their gradients share.
#pragma once

#include "kernels/pool/pool.hpp"
#include "ops/conv/shared/window.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/conv.hpp"

namespace pullback::ops {

/// `own`, then kernel, ceil_mode and the window's attributes.
std::vector<AttrSpec> pool_schema(std::vector<AttrSpec> own = {});

/// `own`, then those attributes from any struct of options that has them.
template <class Options>
Attrs pool_attrs(const Options& options, Attrs own = {}) {
  own.insert(own.end(), {{"kernel", options.kernel}, {"ceil_mode", options.ceil_mode}});
  return window_attrs(options, std::move(own));
}

/// `own`, then those attributes from a node.
Attrs pool_attrs_of(const Node& op, Attrs own = {});

/// How the node's windows slide over these spatial extents.
Sliding pool_window(const Node& op, const Shape& size);

/// The shape of the forward result for an x of this shape.
Shape pooled_shape(const Node& op, const SpatialShape& x);

/// The forward pooling as all its kernels take it.
kernels::PoolShape bound_pool(const Node& op, const SpatialShape& x);

/// Completes the definition of an op that moves its first input between the windows of its second
/// and their winners. That is linear, so the gradient is the op `transpose`, which moves it back.
OpDef winner_map(OpDef op, std::string transpose,
                 Kernel (*kernel)(DType, const kernels::PoolShape&));

/// A forward pooling for samples, with the shapes of its input and result.
struct PoolExample {
  Ints x, y;
  Attrs attrs;
  /// The spatial extents of x.
  Ints size;
};

/// One to three axes, both layouts, each attribute, and an empty batch.
std::vector<PoolExample> pool_examples();

/// Those examples and some invalid calls, for an op that takes x alone.
Samples pool_samples(Sampler& make);

/// For pooling over all spatial axes: `own`, then keepdims and layout; samples.
std::vector<AttrSpec> global_pool_schema(std::vector<AttrSpec> own = {});
Attrs global_pool_attrs(const GlobalPoolOptions& options, Attrs own = {});
Samples global_pool_samples(Sampler& make);

/// For pooling to a given size: windows that tile, overlap and repeat pixels.
Samples adaptive_pool_samples(Sampler& make);

}  // namespace pullback::ops
