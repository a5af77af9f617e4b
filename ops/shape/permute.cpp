#include <algorithm>

#include "ops/kit/contents.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
#include "ops/kit/setting.hpp"

namespace pullback {

Var permute(Var x, const Ints& perm) { return apply_op("permute", {x}, {{"perm", perm}}); }

namespace ops::permute_op {
namespace {

// The order, checked and normalised, or nothing while it depends on a value.
std::optional<Ints> order(const Node& op) {
  const Var x = op.input();
  const std::optional<Ints> perm = setting_ints(op, "perm");
  const Dim length = perm ? Dim(perm->size()) : op.input(1).dim(0);
  if (differ(length, x.rank())) {
    fail("perm has {} entries, but {} has {} axes. Name each axis once.", length, x, x.rank());
  }
  return perm ? std::optional(normalize_axes(*perm, x)) : std::nullopt;
}

kernels::View permuted_view(Var x, const Ints& perm) {
  return {0, permuted(kernels::dense_view(to_ints(x.shape())).strides, perm)};
}

Types infer(const Inference& op) {
  const Var x = op.input();
  const std::optional<Ints> perm = order(op);
  if (!perm) return {{x.dtype(), fresh_shape(op, x.rank())}};
  Type type{x.dtype(), permuted(x.shape(), *perm)};
  if (shaped_contents(x))
    type.contents = view_contents(x, to_ints(type.shape), permuted_view(x, *perm));
  return {type};
}

// The gradient of a permutation is the inverse permutation of the gradient.
Gradients vjp(const Backward& op) {
  if (op.has("perm")) return {permute(op.grad(), inverse(*order(op)))};
  return {permute(op.grad(), invert_permutation(op.input(1)))};
}

Kernel kernel(Binding& op) { return view_copy_kernel(op, permuted_view(op.input(), *order(op))); }

Results simplify(const Rewrite& op) {
  if (!op.has("perm")) return inline_settings(op);
  const Var x = op.input();
  Ints perm = *order(op);
  if (const std::optional<Ints> inner = permutation_of(x)) {
    return {permute(x.producer().input(), permuted(*inner, perm))};
  }
  // Moving axes of extent 1 moves no element.
  std::erase_if(perm, [&](std::int64_t axis) { return x.dim(axis) == 1; });
  return std::ranges::is_sorted(perm) ? Results{reshape(x, op.output().shape())} : Results();
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5})}, {{"perm", Ints{1, 2, 0}}}},
      {{make.floats({2, 3, 2, 5})}, {{"perm", Ints{0, 2, 3, 1}}}},
      {{make.floats({2, 3, 2, 5})}, {{"perm", Ints{0, -1, 1, 2}}}},
      {{make.floats({2, 3, 5}), Sampler::list({-1, 0, 1}).cast(int32)}},
      {{make.integers({3, 1, 2}, 0, 99, uint8)}, {{"perm", Ints{2, 1, 0}}}},
      {{make.floats({})}, {{"perm", Ints{}}}},
      {{make.floats({0, 3})}, {{"perm", Ints{1, 0}}}},
      {{make.floats({2, 3})}, {{"perm", Ints{1, -1}}}, "names axis 1 of float64[2, 3] twice"},
      {{make.floats({2, 3})}, {{"perm", Ints{0, 2}}}, "axis 2 is out of range"},
      {{make.floats({2, 3}), Sampler::list({0})}, {}, "perm has 1 entries"},
      {{make.floats({2, 3}), make.floats({2})}, {}, "perm must be a list of integers"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "permute",
      .summary = "Axis i of the result is axis perm[i] of x.",
      .inputs = {{"x"}, {"perm", Role::setting, Arity::optional}},
      .attrs = {{"perm", AttrType::integers, Attr()}},
      .traits = {.halves = true, .routing = true},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .simplify = simplify,
      .samples = samples,
  };
}

}  // namespace ops::permute_op
}  // namespace pullback
