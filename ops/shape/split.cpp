#include <numeric>

#include "core/limits.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback {

std::vector<Var> split(Var x, const SplitOptions& options) {
  return x.graph().apply("split", {x},
                         {{"parts", options.parts},
                          {"sizes", options.sizes.empty() ? Attr() : options.sizes},
                          {"axis", options.axis}});
}

std::vector<Var> split(Var x, Var sizes, Axis axis) {
  return x.graph().apply("split", {x, sizes}, {{"axis", axis.index}});
}

namespace ops::split_op {
namespace {

Shape even_sizes(const Dim& extent, std::int64_t parts) {
  check_nodes(parts);
  const Dim longest = (extent + parts - 1) / parts;
  Shape sizes;
  for (std::int64_t i = 0; i < parts; ++i) {
    sizes.push_back(min(longest * (i + 1), extent) - min(longest * i, extent));
  }
  return sizes;
}

// Each size that depends on a value becomes an extent by itself. Together they are no shape: there
// may be more of them than a tensor has axes, and their product may overflow.
Shape given_sizes(const Node& op) {
  if (setting_dims(op, "sizes")) return setting_extents(op, "sizes");
  const std::int64_t parts = op.input(1).dim(0).value();
  check_nodes(parts);
  Shape sizes;
  for (std::int64_t i = 0; i < parts; ++i) sizes.push_back(as_extent(narrow(op.input(1), 0, i, 1)));
  return sizes;
}

Results expand(const Node& op) {
  const Var x = op.input();
  const std::int64_t axis = op.axis();
  if (op.has("parts") == has_setting(op, "sizes")) fail("give either parts or sizes.");
  const Shape sizes =
      op.has("parts") ? even_sizes(x.dim(axis), count_attr(op, "parts")) : given_sizes(op);
  const Dim total = std::accumulate(sizes.begin(), sizes.end(), Dim(0));
  if (differ(total, x.dim(axis))) {
    fail("sizes {} add up to {}, but axis {} of {} has extent {}.", sizes, total, axis, x,
         x.dim(axis));
  }
  Results parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(narrow(x, axis, start, size));
    start = start + size;
  }
  return parts;
}

Gradients vjp(const Backward& op) {
  return {concat(or_zeros(cotangents_of(op), op.outputs()), op.axis())};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 6})}, {{"parts", 3}, {"axis", -1}}},
      {{make.floats({5})}, {{"parts", 4}}},
      {{make.floats({5, 2})}, {{"sizes", Ints{2, 0, 3}}}},
      {{make.floats({2, 3}), Sampler::list({1, 2})}, {{"axis", 1}}},
      {{make.floats({0})}, {{"parts", 2}}},
      {{make.floats({5})}, {{"sizes", Ints{2, 2}}}, "add up to 4"},
      {{make.floats({5})}, {{"sizes", Ints{6, -1}}}, "must not be negative"},
      {{make.floats({5})}, {{"parts", 0}}, "at least 1"},
      {{make.floats({5})}, {{"parts", to_end}}, "more than the limit nodes"},
      {{make.floats({5})}, {}, "either parts or sizes"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "split",
      .summary = "The parts of x along an axis: a number of even ones, or of given sizes.",
      .inputs = {{"x"}, {"sizes", Role::setting, Arity::optional}},
      .attrs = {{"parts", AttrType::integer, Attr()},
                {"sizes", AttrType::dims, Attr()},
                {"axis", AttrType::integer, 0}},
      .traits = {.halves = true, .routing = true},
      .axes = {Carried::unnamed, {"axis"}},
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::split_op
}  // namespace pullback
