#include <algorithm>
#include <array>
#include <string_view>

#include "core/dispatch.hpp"
#include "kernels/linalg/matrix_batch.hpp"
#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops::check_determined_op {
namespace {

// In the order of the choices for `of`.
constexpr std::array<std::string_view, 5> failures = {
    "has eigenvalues that repeat, to rounding, so eigh's vectors for them are arbitrary, and this "
    "derivative needs them. Write the function with sqrtm, logm, expm or polar, which have "
    "derivatives there, or read only the vectors of other values. float64 tells closer values "
    "apart.",
    "has singular values that repeat or vanish, to rounding, so svd's vectors for them are "
    "arbitrary, and this derivative needs them. Write the function with polar, sqrtm or pinv, "
    "which "
    "have derivatives at repeated values, or read only the vectors of other values. float64 tells "
    "closer values apart.",
    "has a column that depends, to rounding, on those before it, so qr's factors are arbitrary "
    "from "
    "there on, and this derivative needs them. Drop that column, or use pinv or lstsq.",
    "lacks full rank, to rounding, so its polar factor, the u vh of svd, is not unique and polar "
    "has no derivative. Add a small multiple of the identity.",
    "has equal singular values on both sides of the cutoff, to rounding, so pinv and lstsq have no "
    "derivative. Choose another rtol.",
};

Types infer(const Inference& op) {
  const Var x = op.input();
  require_shape(op.input(2), "arbitrary", batch_and(x, {x.rank() < 2 ? 0 : x.dim(-1)}));
  require_shape(op.input(1), "support", x.shape());
  return {like(x)};
}

// What flows back through an arbitrary column is incomplete, and harmless only outside the support.
// If the support is being differentiated too, nothing is outside it.
Gradients vjp(const Backward& op) {
  const Var support = op.needs(1) ? ones_like(op.input(1)) : op.input(1);
  return reapply(op, {op.grad(), support, op.input(2)}, {{"allow_zeros", false}});
}

Kernel kernel(Binding& op) {
  const kernels::MatrixBatch batch = matrix_batch(op);
  return dispatch_floating(batch.dtype, [&]<class T>() {
    const auto body = [columns = batch.columns, size = batch.rows * batch.columns,
                       allow_zeros = op.flag("allow_zeros")](const kernels::MatrixTask& task) {
      const T* x = task.input<T>(0, size);
      const T* support = task.input<T>(1, size);
      for (std::int64_t j = 0; j < columns; ++j) {
        if (!task.input<bool>(2, columns)[j]) continue;
        for (std::int64_t i = j; i < size; i += columns) {
          if (support[i] != 0 && (x[i] != 0 || !allow_zeros)) return false;
        }
      }
      std::copy_n(x, size, task.output<T>(0, size));
      return true;
    };
    return with_scratch(
        op, kernels::BatchPlan(batch).kernel(body, failures[op.choice<std::size_t>("of")]));
  });
}

Samples samples(Sampler& make) {
  const Tensor second = Tensor::from<bool>({2}, {false, true});
  return {
      {{make.floats({2, 3, 2}), make.floats({2, 3, 2}), Tensor(boolean, {2, 2})}},
      {{make.floats({0, 2}), make.floats({0, 2}), second}, {{"of", "qr"}, {"allow_zeros", true}}},
      {{make.floats({2, 2}), make.floats({2, 2}), second}, {{"of", "svd"}}, "with polar"},
      {{make.floats({2, 3}), make.floats({2, 3}), second}, {}, "must have shape [3]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "check_determined",
      .summary =
          "x, unless an arbitrary column has an element in the support, which fails the run. It "
          "guards the derivatives of factorisations.",
      .inputs = {{"x"}, {"support"}, {"arbitrary", Role::condition}},
      .domain = Domain::floating,
      .attrs = {{"of", AttrType::text, "eigh", {"eigh", "svd", "qr", "polar", "pinv"}},
                {"allow_zeros", AttrType::flag, false}},
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace pullback::ops::check_determined_op
