#include "ops/reduce/shared/arg_extreme.hpp"

#include "kernels/reduce/running.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

Types infer_arg_extreme(const Inference& op) {
  const Var x = op.input();
  const bool keepdims = op.flag("keepdims");
  if (!op.has("axis")) {
    if (element_count(x.shape()) == 0) fail("{} has no element to choose.", x);
    return {{int64, Shape(keepdims ? x.rank() : 0, 1)}};
  }
  if (x.dim(op.axis()) == 0) fail("axis {} of {} has no element to choose.", op.axis(), x);
  Shape shape = with_extent(x.shape(), op.axis(), 1);
  if (!keepdims) shape.erase(shape.begin() + op.axis());
  return {{int64, shape}};
}

// Without an axis it chooses among all elements, but of one example.
Results map_arg_extreme(const Batching& op) {
  if (op.has("axis")) return {};
  const Var list = reshape(op.input(), {element_count(op.input().shape())});
  return op.map({reshape(reapply(op, {list}, {{"axis", 0}})[0], op.output().shape())});
}

Samples arg_extreme_samples(Sampler& make) {
  return {
      {{make.floats({3, 5})}},
      {{make.floats({2, 5, 3})}, {{"axis", 1}, {"keepdims", true}}},
      {{make.floats({2, 2})}, {{"keepdims", true}}},
      {{make.integers({3, 7}, 0, 2, int8)}, {{"axis", -1}, {"last", true}}},
      {{make.bools({5, 2})}, {{"axis", 0}}},
      {{make.floats({})}},
      {{make.floats({0, 3})}, {{"axis", 1}}},
      {{make.floats({0, 3})}, {{"axis", 0}}, "no element to choose"},
  };
}

}  // namespace

Attrs arg_extreme_attrs(const ArgExtremeOptions& options) {
  return {{"axis", options.axis}, {"keepdims", bool(options.keepdims)}, {"last", options.last}};
}

OpDef arg_extreme(OpDef op, kernels::Reduction extreme) {
  op.inputs = {{"x"}};
  op.attrs = {{"axis", AttrType::integer, Attr()},
              {"keepdims", AttrType::flag, false},
              {"last", AttrType::flag, false}};
  op.axes = {Carried::unnamed, {"axis"}};
  op.infer = infer_arg_extreme;
  op.no_gradient = "its result is an index";
  op.vmap = map_arg_extreme;
  op.kernel = [extreme](Binding& node) {
    const Var x = node.input();
    const kernels::AroundAxis shape = node.has("axis") ? around_axis(x.shape(), node.axis())
                                                       : around_axis({element_count(x.shape())}, 0);
    return kernels::arg_extreme_kernel(extreme, x.dtype(), shape, node.flag("last"));
  };
  op.samples = arg_extreme_samples;
  return op;
}

}  // namespace pullback::ops
