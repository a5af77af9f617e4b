#include <algorithm>

#include "ops/kit/op.hpp"

namespace pullback {

Var invert_permutation(Var perm) { return apply_op("invert_permutation", {perm}); }

namespace ops::invert_permutation_op {
namespace {

void invert(std::span<const std::int64_t> perm, std::int64_t* inverse) {
  const std::int64_t length = std::ssize(perm);
  std::fill_n(inverse, length, -1);
  for (std::int64_t i = 0; i < length; ++i) {
    const std::int64_t place = perm[i] < 0 ? perm[i] + length : perm[i];
    if (place < 0 || place >= length || inverse[place] >= 0) {
      fail("{} is not a permutation: {} is {}.", Ints(perm.begin(), perm.end()), perm[i],
           place < 0 || place >= length ? "out of range" : "there twice");
    }
    inverse[place] = i;
  }
}

Types infer(const Inference& op) {
  const Var perm = op.input();
  if (perm.rank() != 1) fail("perm must be a list, not {}.", perm);
  Type type = like(perm);
  const std::optional<Shape>& known = perm.type().contents;
  if (known && is_concrete(*known)) {
    Ints inverse(known->size());
    invert(to_ints(*known), inverse.data());
    type.contents = to_shape(inverse);
  }
  return {type};
}

Kernel kernel(Binding& op) {
  return [length = static_cast<std::size_t>(op.input_shape()[0])](const Buffers& buffers) {
    invert({buffers.input<std::int64_t>(), length}, buffers.output<std::int64_t>());
  };
}

Samples samples(Sampler& make) {
  return {
      {{Sampler::list({1, 2, 0})}},
      {{Sampler::list({-1, 0, 3, -4, 2}).cast(int8)}},
      {{Sampler::list({})}},
      {{Sampler::list({0, -2})}, {}, "-2 is there twice"},
      {{Sampler::list({0, 2})}, {}, "2 is out of range"},
      {{make.floats({2})}, {}, "integer dtype"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "invert_permutation",
      .summary = "The permutation that undoes perm: result[perm[i]] = i.",
      .inputs = {{"perm", Role::index}},
      .infer = infer,
      .no_gradient = "it works on integers",
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::invert_permutation_op
}  // namespace pullback
