#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var one_hot(Var indices, const Dim& depth, const OneHotOptions& options) {
  return apply_op("one_hot", {indices},
                  {{"depth", depth},
                   {"axis", options.axis},
                   {"dtype", options.dtype},
                   {"on", options.on},
                   {"off", options.off}});
}

namespace ops::one_hot_op {
namespace {

Results expand(const Node& op) {
  Graph& graph = op.graph();
  const Dim depth = setting_extent(op, "depth");
  const std::int64_t axis = normalize_axis(op.integer("axis"), op.input(), 1);
  const Var indices = unsqueeze(op.input(), axis);
  const Var hot = equal(where(indices < 0, indices + from_dim(graph, depth), indices),
                        along_axis(range(graph, depth), axis, indices.rank()));
  const auto level = [&](std::string_view name) {
    return graph.constant(Tensor::full(op.dtype("dtype"), {}, op.number(name)));
  };
  return {where(hot, level("on"), level("off"))};
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({2, 3}, -6, 5)}, {{"depth", 4}}},
      {{make.integers({3}, 0, 2, uint8), Tensor::scalar(3)},
       {{"axis", 0}, {"dtype", int32}, {"on", 5}, {"off", -1}}},
      {{Tensor::scalar(1)}, {{"depth", 2}, {"dtype", boolean}}},
      {{Sampler::list({})}, {{"depth", 2}}},
      {{Sampler::list({0})}, {{"depth", -2}}, "must not be negative"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "one_hot",
      .summary = "`on` at each index along a new axis, and `off` elsewhere.",
      .inputs = {{"indices", Role::index}, {"depth", Role::setting, Arity::optional}},
      .attrs = {{"depth", AttrType::dim, Attr()},
                {"axis", AttrType::integer, -1},
                {"dtype", AttrType::dtype, float32},
                {"on", AttrType::number, 1},
                {"off", AttrType::number, 0}},
      .traits = {.halves = true},
      .no_gradient = "its input is integer",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::one_hot_op
}  // namespace pullback
