#include "ops/kit/contents.hpp"

#include <algorithm>

#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"

namespace pullback::ops {

bool may_have_contents(const Shape& shape) {
  const auto is_small = [](const Dim& dim) {
    return dim.is_constant() && dim.value() >= 0 && dim.value() <= 64;
  };
  return std::ranges::all_of(shape, is_small) && is_small(element_count(shape));
}

std::optional<Shape> shaped_contents(Var x) {
  return may_have_contents(x.shape()) ? x.type().contents : std::nullopt;
}

Type reshaped_type(Var x, Shape shape) {
  const bool same_count = element_count(shape) == element_count(x.shape());
  return {x.dtype(), std::move(shape), same_count ? x.type().contents : std::nullopt};
}

Shape view_contents(Var x, const Ints& shape, const kernels::View& source) {
  const Shape& known = *x.type().contents;
  const Ints all = all_axes(std::ssize(known));
  Ints picked(element_count(to_shape(shape)).value());
  kernels::strided_copy(shape, source, kernels::dense_view(shape), sizeof(std::int64_t))(
      all.data(), picked.data());
  return permuted(known, picked);
}

Type broadcast_type(Var x, Shape shape) {
  Type type{x.dtype(), std::move(shape)};
  if (shaped_contents(x) && may_have_contents(type.shape)) {
    type.contents = view_contents(x, to_ints(type.shape),
                                  broadcast_view(to_ints(x.shape()), std::ssize(type.shape)));
  }
  return type;
}

}  // namespace pullback::ops
