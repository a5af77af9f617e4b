#include <algorithm>

#include "kernels/gemm/matmul.hpp"
#include "ops/kit/op.hpp"
#include "ops/linalg/shared/mapped_product.hpp"
#include "pullback/ops/linalg.hpp"

namespace pullback {

Var matmul(Var a, Var b, const MatmulOptions& options) {
  return apply_op("matmul", {a, b, options.bias},
                  {{"transpose_a", options.transpose_a}, {"transpose_b", options.transpose_b}});
}

namespace ops::matmul_op {
namespace {

constexpr std::string_view transpose_attrs[] = {"transpose_a", "transpose_b"};

// An operand as a batch of matrices. `kept` is its axis in the product, and `depth` the one summed.
struct Factor {
  Factor(const Node& op, std::size_t side) : stored(op.input(side).shape()) {
    require_min_rank(op.input(side), side == 0 ? "a" : "b", 1);
    is_vector = stored.size() == 1;
    transposed = !is_vector && op.flag(transpose_attrs[side]);
    if (is_vector) stored.insert(side == 0 ? stored.begin() : stored.end(), 1);
    batch = subshape(stored, 0, std::ssize(stored) - 2);
    const bool depth_is_last = (side == 0) != transposed;
    depth = stored[batch.size() + (depth_is_last ? 1 : 0)];
    kept = stored[batch.size() + (depth_is_last ? 0 : 1)];
  }

  Shape stored, batch;
  Dim kept, depth;
  bool is_vector, transposed;
};

Types infer(const Inference& op) {
  const Factor a(op, 0);
  const Factor b(op, 1);
  if (differ(a.depth, b.depth)) {
    fail("cannot multiply {} by {}: {} columns meet {} rows.{}", op.input(0), op.input(1), a.depth,
         b.depth, a.depth == b.kept && !b.is_vector ? " To transpose b, change transpose_b." : "");
  }
  std::optional<Shape> shape = broadcast_shapes(a.batch, b.batch);
  if (!shape) fail("the batch axes of {} and {} do not broadcast.", op.input(0), op.input(1));
  if (op.input(2).exists()) require_shape(op.input(2), "bias", {b.kept});
  if (!a.is_vector) shape->push_back(a.kept);
  if (!b.is_vector) shape->push_back(b.kept);
  return {{op.input().dtype(), *shape}};
}

Var reshaped(Var x, const Shape& shape) { return x.shape() == shape ? x : reshape(x, shape); }

// For y = a b: da = dy b', db = a' dy.
Gradients vjp(const Backward& op) {
  const Factor left(op, 0);
  const Factor right(op, 1);
  Shape a_shape = left.stored;
  Shape dy_shape = *broadcast_shapes(left.batch, right.batch);
  dy_shape.insert(dy_shape.end(), {left.kept, right.kept});
  if (right.batch.empty() && !left.transposed) {
    // One matrix serves the whole batch, so the batch is more rows and db needs no sum after it.
    const Dim rows = element_count(left.batch) * left.kept;
    a_shape = {rows, left.depth};
    dy_shape = {rows, right.kept};
  }
  const Var a = reshaped(op.input(0), a_shape);
  const Var b = reshaped(op.input(1), right.stored);
  const Var dy = reshaped(op.grad(), dy_shape);
  const Var da = left.transposed ? matmul(b, dy, {right.transposed, true})
                                 : matmul(dy, b, {false, !right.transposed});
  const Var db = right.transposed ? matmul(dy, a, {true, left.transposed})
                                  : matmul(a, dy, {!left.transposed, false});
  const auto summed = [](Var x, const Shape& shape) {
    return x.shape() == shape ? x : sum_to(x, shape);
  };
  return {reshaped(summed(da, a_shape), op.input(0).shape()),
          reshaped(summed(db, right.stored), op.input(1).shape()), dy};
}

Kernel kernel(Binding& op) {
  const Factor a(op, 0);
  const Factor b(op, 1);
  const kernels::MatmulShape shape{a.kept.value(), b.kept.value(),   a.depth.value(), a.transposed,
                                   b.transposed,   to_ints(a.batch), to_ints(b.batch)};
  op.count_flops(2 * static_cast<double>((element_count(op.output().shape()) * a.depth).value()));
  return with_scratch(
      op, kernels::matmul_kernel(op.input().dtype(), shape, op.epilogue(), op.threads()));
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({3, 5}), make.floats({5, 7})}},
      {{make.floats({2, 3, 5}), make.floats({7, 5}), make.floats({7})}, {{"transpose_b", true}}},
      {{make.floats({2, 1, 5, 3}), make.floats({3, 5, 2})}, {{"transpose_a", true}}},
      {{make.floats({5, 3}), make.floats({2, 5})}, {{"transpose_a", true}, {"transpose_b", true}}},
      {{make.floats({5}), make.floats({2, 5, 3})}},
      {{make.floats({2, 3, 5}), make.floats({5})}},
      {{make.floats({5}), make.floats({5})}},
      {{make.floats({3, 0}), make.floats({0, 2})}},
      {{make.integers({2, 3}, -9, 9, int32), make.integers({3, 2}, -9, 9, int32)}},
      {{make.floats({2, 3}), make.floats({4, 3})}, {}, "3 columns meet 4 rows. To transpose b"},
      {{make.floats({2, 2, 2}), make.floats({3, 2, 2})}, {}, "do not broadcast"},
      {{make.floats({}), make.floats({2})}, {}, "a rank of at least 1"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "matmul",
      .summary = "The matrix product as in NumPy, plus an optional bias per column.",
      .inputs = {{"a"}, {"b"}, {"bias", Role::value, Arity::optional}},
      .domain = Domain::numeric,
      .attrs = {{"transpose_a", AttrType::flag, false}, {"transpose_b", AttrType::flag, false}},
      .traits = {.epilogue = true, .bilinear = true},
      .infer = infer,
      .vjp = vjp,
      .vmap = map_product,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::matmul_op
}  // namespace pullback
