#include <algorithm>
#include <cmath>

#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

// A mask of -1e9 is made to be multiplied by 0, which -infinity would not survive.
Tensor saturated(const Tensor& value, DType dtype) {
  if (promote(value.dtype(), dtype) == dtype) return value.cast(dtype);
  const double largest = dtype == float16    ? 0x1.ffcp15
                         : dtype == bfloat16 ? 0x1.fep127
                                             : 0x1.fffffep127;
  Tensor wide = value.cast(float64);
  for (double& number : wide.mutable_values<double>()) {
    if (std::isfinite(number)) number = std::clamp(number, -largest, largest);
  }
  return wide.cast(dtype);
}

}  // namespace

Graph with_float_dtype(const Graph& graph, DType dtype) try {
  if (!is_floating(dtype)) fail("with_float_dtype needs a floating-point dtype, not {}.", dtype);
  Graph result = empty_like(graph);
  const auto convert_leaf = [&](Var leaf) {
    if (!is_floating(leaf.dtype())) return Var();
    detail::VarData copy{
        .kind = leaf.kind(), .type = {dtype, leaf.shape()}, .thawed = Access::data(leaf).thawed};
    if (leaf.kind() != VarKind::input) {
      copy.storage =
          std::make_shared<detail::Storage>(detail::Storage{saturated(leaf.value(), dtype)});
    }
    return add_variable(Access::data(result), std::move(copy), "leaf");
  };
  const auto convert_attr = [&](const Node& /*node*/, const Attr& attr) -> Attr {
    if (const auto* body = std::get_if<Subgraph>(&attr.value())) {
      return std::make_shared<const Graph>(with_float_dtype(**body, dtype));
    }
    const auto* named = std::get_if<DType>(&attr.value());
    return named != nullptr && is_floating(*named) ? Attr(dtype) : attr;
  };
  GraphCopier(graph, result, {.leaf = convert_leaf, .attr = convert_attr})
      .copy_model(graph.variables());
  return result;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
