#include <cstring>

#include "ops/kit/op.hpp"

namespace pullback {

Var bitcast(Var x, DType dtype) { return apply_op("bitcast", {x}, {{"dtype", dtype}}); }

namespace ops::bitcast_op {
namespace {

Types infer(const Inference& op) {
  const Var x = op.input();
  const DType dtype = op.dtype("dtype");
  if (size_of(dtype) != size_of(x.dtype())) {
    fail("x is {}, whose elements have {} bits, but {} has {}. Use cast to convert the values.", x,
         8 * size_of(x.dtype()), dtype, 8 * size_of(dtype));
  }
  return {{dtype, x.shape()}};
}

// Only the bytes 0 and 1 are valid as bool.
Results lower(const Node& op) {
  return op.dtype("dtype") == boolean ? Results{cast(op.input(), boolean)} : Results();
}

Kernel kernel(Binding& op) {
  const std::size_t bytes = element_count(op.input().shape()).value() * size_of(op.dtype("dtype"));
  return [bytes](const Buffers& data) { std::memcpy(data.outputs[0], data.inputs[0], bytes); };
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({3, 7}, -9, 9)}, {{"dtype", uint64}}},
      {{make.integers({}, -9, 9, int8)}, {{"dtype", boolean}}},
      {{make.bools({0})}, {{"dtype", uint8}}},
      {{make.integers({2}, 0, 9)}, {{"dtype", int32}}, "have 64 bits"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "bitcast",
      .summary = "The bits of x, read as another dtype of the same width.",
      .inputs = {{"x"}},
      .attrs = {{"dtype", AttrType::dtype}},
      .traits = {.halves = true},
      .axes = {Carried::unnamed},
      .infer = infer,
      .no_gradient = "bits are not a differentiable function of a number",
      .kernel = kernel,
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::bitcast_op
}  // namespace pullback
