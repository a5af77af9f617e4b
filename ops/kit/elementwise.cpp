#include "ops/kit/elementwise.hpp"

#include <limits>

#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"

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

Samples signed_samples(Sampler& make) {
  Samples samples = unary_samples(make);
  samples.push_back({{make.integers({9}, -3, 3, int16)}});
  samples.push_back({{make.integers({5}, 0, 255, uint8)}});
  samples.push_back({{make.bools({2})}, {}, "must be numbers"});
  return samples;
}

Samples nonfinite_samples(Sampler& make) {
  Samples samples = unary_samples(make);
  const double nan = std::numeric_limits<double>::quiet_NaN();
  samples.push_back({{Tensor::from<double>({4}, {infinity, 0, nan, -infinity})}});
  samples.push_back({{make.integers({3}, -9, 9)}});
  return samples;
}

Samples bool_samples(Sampler& make) {
  return {
      {{make.bools({3, 7}), make.bools({7})}},
      {{make.bools({}), make.bools({})}},
      {{make.bools({0, 2}), make.bools({1})}},
      {{make.floats({2}), make.bools({2})}, {}, "bool, not float"},
  };
}

Samples integer_samples(Sampler& make) {
  return {
      {{make.integers({3, 7}, -99, 99, int8), make.integers({7}, -2, 10, int8)}},
      {{make.integers({5}, 0, 9999, uint32), make.integers({5}, 0, 40, uint32)}},
      {{make.integers({}, -99, 99), make.integers({}, 0, 5)}},
      {{make.integers({0, 2}, 0, 1), make.integers({1}, 0, 1)}},
      {{make.floats({2}), make.integers({2}, 0, 1)}, {}, "must be integers"},
  };
}

Samples bit_samples(Sampler& make) {
  Samples samples = integer_samples(make);
  samples.push_back({{make.bools({3, 7}), make.bools({7})}});
  return samples;
}

}  // namespace pullback::ops
