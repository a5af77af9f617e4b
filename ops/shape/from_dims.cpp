#include "ops/kit/op.hpp"

namespace pullback {

Var from_dims(Graph& graph, const Shape& dims) {
  return graph.apply("from_dims", {}, {{"dims", dims}})[0];
}

Var from_dim(Graph& graph, const Dim& dim, DType dtype) {
  if (dim.is_constant()) return graph.constant(Tensor::scalar(dim.value()).cast(dtype));
  return cast(reshape(from_dims(graph, {dim}), Shape()), dtype);
}

namespace ops::from_dims_op {
namespace {

Types infer(const Inference& op) { return {{int64, {op.dims("dims").size()}, op.dims("dims")}}; }

Results lower(const Node& op) {
  const Ints values = to_ints(op.dims("dims"));
  return {op.graph().constant(Tensor::from<std::int64_t>({std::ssize(values)}, values))};
}

Samples samples(Sampler& /*make*/) {
  return {{{}, {{"dims", Ints{2, -1, 7}}}},
          {{}, {{"dims", Ints{}}}},
          {{}, {{"dims", "n"}}, "no input has the symbol \"n\""}};
}

}  // namespace

OpDef define() {
  return {
      .name = "from_dims",
      .summary = "A list of extents, symbolic or not, as int64.",
      .attrs = {{"dims", AttrType::dims}},
      .infer = infer,
      .no_gradient = "it has no inputs",
      .lower = lower,
      .samples = samples,
  };
}

}  // namespace ops::from_dims_op
}  // namespace pullback
