#include "ops/support/elementwise.hpp"

#include "ops/support/op.hpp"
#include "ops/support/patterns.hpp"
#include "ops/support/permutation.hpp"

namespace pullback::ops {
namespace {

std::optional<Shape> elementwise_contents(const Node& op, const Type& type, ContentsRule rule) {
  const Dim count = element_count(type.shape);
  for (const Var input : op.inputs()) {
    const std::optional<Shape>& known = input.type().contents;
    if (!known || (known->size() != 1 && count != known->size())) return {};
  }
  Shape contents;
  for (std::int64_t i = 0; i < count.value(); ++i) {
    Shape operands;
    for (const Var input : op.inputs()) {
      const Shape& known = *input.type().contents;
      operands.push_back(known[known.size() == 1 ? 0 : i]);
    }
    std::optional<Dim> element;
    try {
      element = rule(operands);
    } catch (const Error&) {
      return {};  // Dims refuse overflow and division by zero; kernels define them.
    }
    if (!element) return {};
    // Only the wide signed types are sure to hold any extent.
    const bool fits = element->is_constant()
                          ? Tensor::scalar(element->value()).cast(type.dtype).item() ==
                                static_cast<double>(element->value())
                          : type.dtype == int64 || type.dtype == int32;
    if (!fits) return {};
    contents.push_back(*element);
  }
  return contents;
}

}  // namespace

Type elementwise_type(const Node& op, DType dtype, ContentsRule contents) {
  Type type{dtype, broadcast_shapes(op.inputs())};
  if (contents != nullptr && !is_floating(dtype))
    type.contents = elementwise_contents(op, type, contents);
  return type;
}

OpDef elementwise(OpDef op, ContentsRule contents) {
  op.traits.elementwise = true;
  if (!op.infer) {
    op.infer = [contents](const Inference& node) -> Types {
      return {elementwise_type(node, node.inputs().back().dtype(), contents)};
    };
  }
  op.simplify = [own = std::move(op.simplify)](const Rewrite& node) {
    Results results = own ? own(node) : Results();
    return results.empty() ? sink_permute(node) : results;
  };
  return op;
}

OpDef predicate(OpDef op, ContentsRule contents) {
  op.infer = [contents](const Inference& node) -> Types {
    return {elementwise_type(node, boolean, contents)};
  };
  op.no_gradient = "its result is bool";
  return elementwise(std::move(op));
}

std::optional<Dim> as_contents(Truth truth) {
  if (truth == Truth::unknown) return {};
  return truth == Truth::yes ? 1 : 0;
}

bool is_literal(Var x, double value) { return literal_of(x) == value; }

Samples unary_samples(Sampler& make, double low, double high) {
  Samples samples;
  for (const Ints& shape : {Ints{3, 7}, Ints{}, Ints{0, 2}}) {
    samples.push_back({{make.floats(shape, low, high)}});
  }
  return samples;
}

Samples binary_samples(Sampler& make, double low, double high) {
  const Ints shapes[][2] = {
      {{3, 7}, {3, 7}}, {{2, 1, 3}, {4, 1}}, {{}, {3}}, {{0, 2}, {2}}, {{2, 3}, {2}}};
  Samples samples;
  for (const auto& [a, b] : shapes) {
    samples.push_back({{make.floats(a, low, high), make.floats(b, low, high)}});
  }
  samples.back().error = "do not broadcast";
  return samples;
}

Samples numeric_samples(Sampler& make) {
  Samples samples = binary_samples(make);
  samples.push_back({{make.integers({5}, -3, 3), make.integers({5}, -3, 3)}});
  samples.push_back({{make.integers({2, 3}, 0, 255, uint8), make.integers({3}, 0, 255, uint8)}});
  return samples;
}

}  // namespace pullback::ops
