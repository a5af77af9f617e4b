#include "ops/kit/spatial.hpp"

#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"

namespace pullback::ops {
namespace {

bool is_channels_last(const Node& op) { return op.choice<Layout>("layout") == Layout::NHWC; }

}  // namespace

SpatialShape split_spatial(const Node& op, std::size_t input) {
  const Var x = op.input(input);
  if (x.rank() < 3) {
    fail("{} is {}, but needs a rank of at least 3: {}.", op.op().inputs[input].name, x,
         is_channels_last(op) ? "[batch, spatial..., channels]" : "[batch, channels, spatial...]");
  }
  return split_spatial(op, x);
}

SpatialShape split_spatial(const Node& op, Var x) {
  if (is_channels_last(op)) return {x.dim(0), x.dim(-1), subshape(x.shape(), 1, x.rank() - 1)};
  return {x.dim(0), x.dim(1), subshape(x.shape(), 2, x.rank())};
}

Shape join_spatial(const Node& op, const SpatialShape& shape) {
  Shape joined = shape.size;
  joined.insert(is_channels_last(op) ? joined.end() : joined.begin(), shape.channels);
  joined.insert(joined.begin(), shape.batch);
  return joined;
}

Ints spatial_axes(const Node& op) {
  Ints axes = all_axes(std::ssize(split_spatial(op).size));
  for (std::int64_t& axis : axes) axis += first_spatial_axis(op);
  return axes;
}

void require_one_per_axis(std::size_t entries, std::string_view name, std::size_t axes) {
  if (entries == 1 || entries == axes) return;
  fail("{} has {} entries. Give one for each of the {} spatial axes, or one for all.", name,
       entries, axes);
}

Shape per_spatial_axis(const Shape& values, std::string_view name, std::size_t axes,
                       std::int64_t least) {
  require_one_per_axis(values.size(), name, axes);
  for (const Dim& value : values) {
    if (is_less(value, least) == Truth::yes) {
      fail("{} = {}, but each entry must be at least {}.", name, values, least);
    }
  }
  return values.size() == axes ? values : Shape(axes, values[0]);
}

std::vector<AttrSpec> size_schema(std::vector<AttrSpec> own) {
  own.insert(own.end(), {{"size", AttrType::dims}, layout_attr()});
  return own;
}

Shape size_attr(const Node& op, std::int64_t least) {
  return per_spatial_axis(op.dims("size"), "size", split_spatial(op).size.size(), least);
}

Var flatten_space(const Node& op, Var x) {
  const SpatialShape shape = split_spatial(op, x);
  return reshape(x, join_spatial(op, {shape.batch, shape.channels, {element_count(shape.size)}}));
}

std::int64_t first_spatial_axis(const Node& op) { return is_channels_last(op) ? 1 : 2; }

Var as_channels_last(const Node& op, Var x) {
  return is_channels_last(op) ? x : permute(x, to_channels_last(x.rank()));
}

Var from_channels_last(const Node& op, Var x) {
  return is_channels_last(op) ? x : permute(x, inverse(to_channels_last(x.rank())));
}

Results lower_to_channels_last(const Node& op) {
  if (is_channels_last(op)) return {};
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  for (Var& input : inputs) {
    if (input.exists() && input.rank() > 1) input = as_channels_last(op, input);
  }
  return {from_channels_last(op, reapply(op, inputs, {{"layout", Layout::NHWC}})[0])};
}

}  // namespace pullback::ops
