#include "ops/kit/op.hpp"
#include "ops/quantization/shared/codes.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback::ops::integer_matmul_op {
namespace {

Results expand(const Node& op) {
  const Var a = op.input(0), b = op.input(1);
  require_codes(a, "a", op.input(2));
  require_codes(b, "b", op.input(3));
  require_min_rank(a, "a", 1);
  require_broadcasts_to(op.input(2), "a_zero_point", a.shape());
  require_broadcasts_to(op.input(3), "b_zero_point", b.shape());
  const DType dtype = exact_dtype(a.dim(-1));
  return {as_int32(matmul(centered(a, op.input(2), dtype), centered(b, op.input(3), dtype),
                          {.transpose_b = op.flag("transpose_b")}))};
}

Samples samples(Sampler& make) {
  const Tensor a = make.integers({2, 7, 37}, 0, 255, uint8);
  const Tensor b = make.integers({37, 70}, -128, 127, int8);
  const auto most = [](DType dtype, const Ints& shape, double value) {
    return Tensor::full(dtype, shape, value);
  };
  return {
      {{a, b}},
      {{a, b, most(uint8, {}, 131), make.integers({70}, -128, 127, int8)}},
      {{b, b, most(int8, {}, -3)}, {{"transpose_b", true}}},
      {{most(uint8, {3, 300}, 255), most(int8, {300, 2}, -128), std::nullopt, most(int8, {}, 127)}},
      {{most(int8, {3, 300}, -128), most(uint8, {300, 2}, 255), most(int8, {}, 127)}},
      {{a, a, make.integers({7, 1}, 0, 255, uint8)}, {{"transpose_b", true}}},
      {{most(uint8, {2, 0}, 0), most(int8, {0, 3}, 0)}},
      {{a, b, most(int8, {}, 0)}, {}, "Give them one dtype"},
      {{a, make.floats({37, 2})}, {}, "must be int8 or uint8"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "integer_matmul",
      .summary = "The product of matrices of bytes less their zero points, exact modulo 2^32.",
      .inputs = {{"a", Role::any},
                 {"b", Role::any},
                 {"a_zero_point", Role::any, Arity::optional},
                 {"b_zero_point", Role::any, Arity::optional}},
      .attrs = {{"transpose_b", AttrType::flag, false}},
      .no_gradient = "its result is int32",
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace pullback::ops::integer_matmul_op
