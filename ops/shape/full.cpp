#include "ops/kit/op.hpp"

namespace pullback {

Var full(Graph& graph, DType dtype, const Shape& shape, double value) {
  return graph.apply("full", {}, {{"shape", shape}, {"value", value}, {"dtype", dtype}})[0];
}

namespace ops::full_op {
namespace {

Results expand(const Node& op) {
  const Tensor value = Tensor::full(op.dtype("dtype"), {}, op.number("value"));
  return {broadcast_to(op.graph().constant(value), op.dims("shape"))};
}

Samples samples(Sampler& /*make*/) {
  return {
      {{}, {{"shape", Ints{2, 3}}, {"value", 1.5}}},
      {{}, {{"shape", Ints{}}, {"value", 7}, {"dtype", int32}}},
      {{}, {{"shape", Ints{0}}}},
      {{}, {{"shape", Ints{-1}}}, "negative extent"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "full",
      .summary = "One value in every element.",
      .attrs = {{"shape", AttrType::dims},
                {"value", AttrType::number, 0},
                {"dtype", AttrType::dtype, float32}},
      .traits = {.halves = true},
      .no_gradient = "it has no inputs",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::full_op
}  // namespace pullback
