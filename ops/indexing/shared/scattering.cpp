#include "ops/indexing/shared/scattering.hpp"

#include "core/dispatch.hpp"
#include "graph/frozen.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/mapped_axes.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {
namespace {

// The places of one scatter node, for reading and writing other tensors of the same shapes.
class ScatterPlaces {
 public:
  ScatterPlaces(const Node& op, Picking picking) : op_(op), picking_(picking) {}

  Var read(Var x) const {
    return picking_ == Picking::slices ? gather(x, op_.input(1), op_.axis())
                                       : take_along_axis(x, op_.input(1), op_.axis());
  }
  Var write(Var x, const Operand& updates, ScatterReduction reduction) const {
    return reapply(op_, {x, op_.input(1), updates}, {{"reduction", reduction}})[0];
  }
  Var total(Var updates) const {
    return write(full(op_.graph(), updates.dtype(), op_.input().shape(), 0), updates,
                 ScatterReduction::add);
  }
  Shape shape() const { return picked_shape(op_, picking_); }

 private:
  Node op_;
  Picking picking_;
};

// Of the updates to one place, only the last has an effect.
Gradients replacement_gradients(const Backward& op, const ScatterPlaces& places) {
  const Var kept = places.write(op.grad(), 0, ScatterReduction::none);
  if (element_count(op.input(1).shape()) == 1) return {kept, Var(), places.read(op.grad())};
  const Var turn = reshape(range(op.graph(), element_count(places.shape())), places.shape());
  const Var last =
      places.write(full(op.graph(), int64, op.input().shape(), 0), turn, ScatterReduction::none);
  return {kept, Var(), where(equal(places.read(last), turn), places.read(op.grad()), 0)};
}

// An update's derivative is the product of the other factors at its place. Zeros are kept out of
// the division; a single other zero stays a factor, for the sake of second derivatives.
Gradients product_gradients(const Backward& op, const ScatterPlaces& places) {
  const Var updates = op.input(2);
  const auto of_others = [&](Var own) { return places.read(places.total(own)) - own; };
  const Var is_zero = equal(updates, 0);
  const Var nonzero = where(is_zero, 1, updates);
  const Var product =
      places.read(places.write(op.grad() * op.input(), nonzero, ScatterReduction::mul)) / nonzero;
  const Var zeros = of_others(cast(is_zero, int64));
  const Var sole_zero = where(equal(zeros, 1), of_others(where(is_zero, updates, 0)), 0);
  return {places.write(op.grad(), updates, ScatterReduction::mul), Var(),
          product * where(equal(zeros, 0), 1, sole_zero)};
}

Gradients extreme_gradients(const Backward& op, const ScatterPlaces& places) {
  const Var x_wins = equal(op.input(), op.output());
  const Var update_wins = equal(op.input(2), places.read(op.output()));
  const Var winners = places.total(cast(update_wins, int64)) + x_wins;
  const Var share = op.grad() / cast(maximum(winners, 1), op.grad().dtype());
  return {where(x_wins, share, 0), Var(), where(update_wins, places.read(share), 0)};
}

Gradients scatter_gradients(const Backward& op, const ScatterPlaces& places) {
  switch (op.choice<ScatterReduction>("reduction")) {
    case ScatterReduction::none: return replacement_gradients(op, places);
    case ScatterReduction::add: return {op.grad(), Var(), places.read(op.grad())};
    case ScatterReduction::mul: return product_gradients(op, places);
    default: return extreme_gradients(op, places);
  }
}

Tangents scatter_tangents(const Forward& op) {
  const auto reduction = op.choice<ScatterReduction>("reduction");
  if (reduction != ScatterReduction::none && reduction != ScatterReduction::add)
    return op.transpose_vjp();
  const auto tangent = [&](std::size_t i) {
    return op.tangent(i).exists() ? op.tangent(i) : zeros_like(op.input(i));
  };
  return reapply(op, {tangent(0), op.input(1), tangent(2)});
}

Types infer_scatter(const Node& op, Picking picking) {
  const Var x = op.input();
  const Shape picked = picked_shape(op, picking);
  if (picking == Picking::elements &&
      differ(with_extent(picked, op.axis(), x.dim(op.axis())), x.shape())) {
    fail("indices is {}, which does not broadcast to {} apart from axis {}.", op.input(1), x,
         op.axis());
  }
  if (!may_broadcast_to(op.input(2).shape(), picked)) {
    fail("updates is {}, which does not broadcast to {}, the shape that the indices pick.",
         op.input(2), picked);
  }
  return {like(x)};
}

Results map_scatter(const Batching& op, Picking picking) {
  const Shape picked = picked_shape(op, picking);
  if (op.input(2).shape() != picked)
    return op.map(reapply(op, {op.input(), op.input(1), broadcast_to(op.input(2), picked)}));
  if (picking == Picking::elements || !op.is_mapped(1)) return {};
  const Seam seam = {op.axis()};
  const Var joined =
      reapply(op, {join_examples(op.examples(), seam), joined_indices(op, op.flag("wrap")),
                   move_axes(op.examples(2), 0, op.axis())})[0];
  return {split_examples(joined, seam, op.count(), op.input().shape())};
}

// The kernel takes operands of full size, and accumulates the half types in float32.
Results lower_scatter(const Node& op, Picking picking) {
  const Var x = op.input();
  const Var indices = op.input(1);
  const Var updates = op.input(2);
  if (is_half(x.dtype()) && op.choice<ScatterReduction>("reduction") != ScatterReduction::none) {
    return {cast(reapply(op, {cast(x, float32), indices, updates})[0], x.dtype())};
  }
  const Shape picked = picked_shape(op, picking);
  if (updates.shape() != picked) return reapply(op, {x, indices, broadcast_to(updates, picked)});
  if (picking == Picking::slices || indices.shape() == picked) return {};
  return reapply(op, {x, broadcast_to(indices, picked), updates});
}

}  // namespace

Shape picked_shape(const Node& op, Picking picking) {
  const Var x = op.input();
  const Var indices = op.input(1);
  const std::int64_t axis = op.axis();
  if (picking == Picking::slices) {
    Shape shape = x.shape();
    shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
    return shape;
  }
  if (indices.rank() != x.rank()) {
    fail("indices is {}, but needs the rank of {}. Use unsqueeze to add axes.", indices, x);
  }
  const std::optional<Shape> shape =
      broadcast_shapes(with_extent(x.shape(), axis, 1), indices.shape());
  if (!shape) fail("{} and indices {} do not broadcast apart from axis {}.", x, indices, axis);
  return *shape;
}

kernels::Indexed picked_places(const Node& op, Picking picking) {
  const Var indices = op.input(1);
  const bool per_element = picking == Picking::elements;
  const Dim count = per_element ? indices.dim(op.axis()) : element_count(indices.shape());
  return {around_axis(op.input().shape(), op.axis()), count.value(), per_element};
}

std::optional<std::int64_t> fixed_index(Var indices, const Dim& extent) {
  if (!is_fixed(indices) || indices.value().size() != 1 || !extent.is_constant()) return {};
  const auto given = indices.value().item<std::int64_t>();
  if (given < -extent.value() || given >= extent.value()) return {};
  return given < 0 ? given + extent.value() : given;
}

// Each index is written to its own place and read back, since only a scatter can refuse to wrap.
Var checked_indices(Var indices, const Dim& count) {
  const Var table = full(indices.graph(), int64, {count}, 0);
  return gather(scatter(table, indices, indices, {.wrap = false}), indices);
}

// An index is checked against its own example, or it could reach the next one.
Var joined_indices(const Batching& op, bool wrap) {
  Graph& graph = op.graph();
  const Dim& extent = op.input().dim(op.axis());
  const Var given = op.examples(1);
  const Var own =
      wrap ? ravel_index(unsqueeze(given, -1), {extent}) : checked_indices(given, extent);
  return own + along_axis(range(graph, op.count()) * from_dim(graph, extent), 0, given.rank());
}

AttrSpec scatter_reduction_attr() {
  return {"reduction", AttrType::text, "none", {"none", "add", "mul", "max", "min"}};
}

Attrs scatter_attrs(const ScatterOptions& options) {
  return {{"axis", options.axis}, {"reduction", options.reduction}, {"wrap", options.wrap}};
}

OpDef scattering(OpDef op, Picking picking) {
  op.inputs = {{"x"}, {"indices", Role::index}, {"updates"}};
  op.attrs = {{"axis", AttrType::integer, picking == Picking::elements ? -1 : 0},
              scatter_reduction_attr(),
              {"wrap", AttrType::flag, true}};
  op.traits = {.in_place = 0, .halves = true};
  op.axes = {Carried::unnamed, {"axis"}};
  if (picking == Picking::slices) op.axes.shared = {1};
  op.infer = [picking](const Inference& node) { return infer_scatter(node, picking); };
  op.vjp = [picking](const Backward& node) { return scatter_gradients(node, {node, picking}); };
  op.jvp = scatter_tangents;
  op.vmap = [picking](const Batching& node) { return map_scatter(node, picking); };
  op.lower = [picking](const Node& node) { return lower_scatter(node, picking); };
  op.kernel = [picking](Binding& node) {
    kernels::Indexed places = picked_places(node, picking);
    places.wrap = node.flag("wrap");
    return kernels::scatter(places, node.input().dtype(),
                            node.choice<kernels::Combine>("reduction"));
  };
  return op;
}

Samples with_each_reduction(const Sample& sample) {
  Samples samples;
  for (const std::string& reduction : scatter_reduction_attr().choices) {
    samples.emplace_back(sample).attrs.emplace_back("reduction", reduction);
  }
  return samples;
}

std::pair<Var, Var> merge_indexed_axes(Var x, Var indices, std::int64_t batch_dims) {
  require_min_rank(indices, "indices", 1);
  if (batch_dims < 0 || batch_dims >= indices.rank()) {
    fail("batch_dims is {}, but indices {} allows 0 to {}.", batch_dims, indices,
         indices.rank() - 1);
  }
  const std::int64_t end = batch_dims + indices.dim(-1).value();
  if (end > x.rank()) fail("indices {} address {} axes, but {} has {}.", indices, end, x, x.rank());
  Shape batch = subshape(x.shape(), 0, batch_dims);
  if (differ(batch, subshape(indices.shape(), 0, batch_dims))) {
    fail("{} and indices {} differ in their first {} axes.", x, indices, batch_dims);
  }
  const Shape indexed = subshape(x.shape(), batch_dims, end);
  Var rows = ravel_index(indices, indexed);
  if (batch_dims > 0) {
    batch.resize(rows.rank(), 1);
    rows = rows + reshape(range(x.graph(), element_count(batch)), batch) *
                      from_dim(x.graph(), element_count(indexed));
  }
  Shape merged = subshape(x.shape(), end, x.rank());
  merged.insert(merged.begin(), element_count(subshape(x.shape(), 0, end)));
  return {reshape(x, merged), rows};
}

}  // namespace pullback::ops
