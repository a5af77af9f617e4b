#include "io/onnx/import/control/bodies.hpp"

#include "graph/data.hpp"
#include "ops/kit/op.hpp"

namespace pullback::onnx {

Values add_body(Call& call, std::string_view name, const Values& arguments, const Values& like) {
  const std::size_t outer_nodes = Access::data(call.graph()).nodes.size();
  Values results = call.add_subgraph(name, arguments);
  for (std::size_t i = 0; i < results.size(); ++i) {
    Var* const result = std::get_if<Var>(&results[i]);
    if (result == nullptr) continue;
    const Var* const model = i < like.size() ? std::get_if<Var>(&like[i]) : nullptr;
    const std::vector<Dimension> declared =
        call.subgraph(name).outputs[i].shape.value_or(std::vector<Dimension>());
    Shape shape = result->shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!is_computed(call.graph(), shape[axis], outer_nodes)) continue;
      if (model != nullptr && model->rank() == result->rank()) {
        shape[axis] = model->shape()[axis];
      } else if (declared.size() == shape.size() &&
                 std::holds_alternative<std::int64_t>(declared[axis])) {
        shape[axis] = std::get<std::int64_t>(declared[axis]);
      }
    }
    if (shape != result->shape()) *result = reshape(*result, shape);
  }
  return results;
}

Var resized(Var x, std::int64_t axis, const Dim& extent) {
  return x.dim(axis) == extent ? x : pad(x, Shape{0, extent - x.dim(axis)}, {.axes = {axis}});
}

Vars vars_between(const Vars& all, std::size_t begin, std::size_t end) {
  if (begin > end || end > all.size()) fail("it has too few inputs, or its body too few outputs.");
  return {all.begin() + static_cast<std::ptrdiff_t>(begin),
          all.begin() + static_cast<std::ptrdiff_t>(end)};
}

}  // namespace pullback::onnx
