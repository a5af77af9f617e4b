#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

TopKResult top_k(Var x, const Dim& k, const TopKOptions& options) {
  const Results results = x.graph().apply(
      "top_k", {x}, {{"k", k}, {"axis", options.axis}, {"largest", bool(options.largest)}});
  return {results[0], results[1]};
}

namespace ops::top_k_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Var indices = apply_op("argsort", {x},
                               {{"axis", op.axis()},
                                {"descending", op.flag("largest")},
                                {"count", setting_extent(op, "k")}});
  return {take_along_axis(x, indices, op.axis()), indices};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 5})}, {{"k", 2}}},
      {{make.floats({4, 2}), Sampler::list({3})}, {{"axis", 0}, {"largest", false}}},
      {{make.integers({6}, 0, 2)}, {{"k", 6}}},
      {{make.floats({3})}, {{"k", 0}}},
      {{make.floats({3})}, {{"k", 4}}, "cannot take 4 elements"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "top_k",
      .summary = "The k largest or smallest elements along an axis, and their indices.",
      .inputs = {{"x"}, {"k", Role::setting, Arity::optional}},
      .attrs = {{"k", AttrType::dim, Attr()},
                {"axis", AttrType::integer, -1},
                {"largest", AttrType::flag, true}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::top_k_op
}  // namespace pullback
