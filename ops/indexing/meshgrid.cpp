#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

std::vector<Var> meshgrid(const std::vector<Var>& lists, GridIndexing indexing) {
  if (lists.empty()) return {};
  return lists[0].graph().apply("meshgrid", lists, {{"indexing", indexing}});
}

namespace ops::meshgrid_op {
namespace {

Results expand(const Node& op) {
  const std::int64_t rank = std::ssize(op.inputs());
  if (rank == 0) fail("there must be at least one list.");
  Ints axes = all_axes(rank);
  if (op.choice<GridIndexing>("indexing") == GridIndexing::xy && rank > 1)
    std::swap(axes[0], axes[1]);
  Shape grid(rank);
  for (std::int64_t i = 0; i < rank; ++i) {
    if (op.input(i).rank() != 1) fail("each input must be a list, not {}.", op.input(i));
    grid[axes[i]] = op.input(i).dim(0);
  }
  Results results;
  for (std::int64_t i = 0; i < rank; ++i) {
    results.push_back(broadcast_to(along_axis(op.input(i), axes[i], rank), grid));
  }
  return results;
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2}), make.floats({3})}},
      {{make.floats({2}), make.floats({3}), make.floats({1})}, {{"indexing", "xy"}}},
      {{make.floats({0})}, {{"indexing", "xy"}}},
      {{make.floats({2, 2})}, {}, "must be a list"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "meshgrid",
      .summary = "Each list, broadcast over the grid that they span.",
      .inputs = {{"lists", Role::value, Arity::variadic}},
      .attrs = {{"indexing", AttrType::text, "ij", {"ij", "xy"}}},
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::meshgrid_op
}  // namespace pullback
