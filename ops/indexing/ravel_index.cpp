#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var ravel_index(Var indices, const Shape& shape) {
  return apply_op("ravel_index", {indices}, {{"shape", shape}});
}

namespace ops::ravel_index_op {
namespace {

Types infer(const Inference& op) {
  const Var indices = op.input();
  const Shape& shape = op.dims("shape");
  require_min_rank(indices, "indices", 1);
  if (differ(indices.dim(-1), shape.size())) {
    fail("the last axis of indices {} must hold one coordinate for each axis of {}.", indices,
         shape);
  }
  // Counting the elements throws if a position might overflow.
  element_count(shape);
  for (const Dim& extent : shape) {
    if (is_less(extent, 0) == Truth::yes) fail("{} has a negative extent.", shape);
  }
  return {{int64, subshape(indices.shape(), 0, indices.rank() - 1)}};
}

Kernel kernel(Binding& op) {
  return [shape = to_ints(op.dims("shape")),
          count = element_count(op.output().shape()).value()](const Buffers& buffers) {
    const auto* index = buffers.input<std::int64_t>();
    for (std::int64_t i = 0; i < count; ++i) {
      std::int64_t position = 0;
      for (const std::int64_t extent : shape) {
        if (*index < -extent || *index >= extent) {
          const auto* first = buffers.input<std::int64_t>() + i * std::ssize(shape);
          fail("index {} at position {} is out of range for shape {}.",
               Ints(first, first + shape.size()), i, shape);
        }
        position = position * extent + (*index < 0 ? *index + extent : *index);
        ++index;
      }
      buffers.output<std::int64_t>()[i] = position;
    }
  };
}

Samples samples(Sampler& make) {
  return {
      {{make.integers({5, 2}, -3, 2)}, {{"shape", Ints{3, 4}}}},
      {{make.integers({2, 0}, 0, 1)}, {{"shape", Ints{}}}},
      {{Sampler::list({0, 4})}, {{"shape", Ints{3, 4}}}, "index [0, 4] at position 0"},
      {{Sampler::list({0})}, {{"shape", Ints{3, 4}}}, "one coordinate for each axis"},
      {{Sampler::list({0, 0})}, {{"shape", Ints{-3, -4}}}, "negative extent"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "ravel_index",
      .summary = "The row-major positions of coordinates in a shape.",
      .inputs = {{"indices", Role::index}},
      .attrs = {{"shape", AttrType::dims}},
      .axes = {Carried::leading},
      .infer = infer,
      .no_gradient = "it works on integers",
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::ravel_index_op
}  // namespace pullback
