#include "graph/data.hpp"
#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var cast(Var x, DType dtype) {
  return x.dtype() == dtype && !Access::data(x).is_weak ? x
                                                        : apply_op("cast", {x}, {{"dtype", dtype}});
}

namespace ops::cast_op {
namespace {

Types infer(const Inference& op) {
  return {elementwise_type(op, op.dtype("dtype"),
                           [](const Shape& x) -> std::optional<Dim> { return x[0]; })};
}

Gradients vjp(const Backward& op) { return {cast(op.grad(), op.input().dtype())}; }

Tangents jvp(const Forward& op) { return {cast(op.tangent(), op.output().dtype())}; }

Loop loop(const Node& op) { return kernels::cast_loop(op.input().dtype(), op.dtype("dtype")); }

Results simplify(const Rewrite& op) {
  return op.input().dtype() == op.dtype("dtype") ? Results{op.input()} : Results();
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 7})}, {{"dtype", float64}}},
      {{make.floats({5}, -9, 9)}, {{"dtype", int16}}},
      {{make.integers({4}, -300, 300)}, {{"dtype", uint8}}},
      {{make.integers({}, 0, 9, int32)}, {{"dtype", float16}}},
      {{make.bools({0})}, {{"dtype", float32}}},
      {{make.floats({2})}, {{"dtype", "float"}}, "unknown dtype"},
  };
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "cast",
      .summary =
          "x in another dtype; floats become integers by truncating and saturating. What follows "
          "from `weak` casts to float32 alone is computed in float64 for a use in float64.",
      .inputs = {{"x"}},
      .attrs = {{"dtype", AttrType::dtype}, {"weak", AttrType::flag, false}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .jvp = jvp,
      .loop = loop,
      .simplify = simplify,
      .samples = samples,
  });
}

}  // namespace ops::cast_op
}  // namespace pullback
