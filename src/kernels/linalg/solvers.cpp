// The kernels that rest on triangular factors: solving and determinants.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "core/dispatch.hpp"
#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/equilibration.hpp"
#include "kernels/linalg/factorization.hpp"
#include "kernels/linalg/lapack.hpp"
#include "kernels/linalg/matrix_batch.hpp"

namespace pullback::kernels {
namespace {

// The equilibrated a as p l u with row pivoting, column-major in the workspace.
template <class T>
struct LuFactors {
  LuFactors(BatchPlan& plan, std::int64_t order)
      : n(order),
        stride(blas_extent(order)),
        scaling(plan, n),
        factors(plan.reserve<T>(n * n)),
        pivots(plan.reserve<int>(n)) {}

  struct Outcome {
    bool is_regular, is_scaled;
  };

  // The factors are complete even if a pivot is 0.
  Outcome compute(const MatrixTask& task) const {
    transpose_matrix(task.input<T>(0, n * n), n, n, task[factors]);
    const bool is_scaled = scaling.apply(task, task[factors]);
    int info = 0;
    if (n > 0) lapack::getrf<T>(stride, stride, task[factors], stride, task[pivots], info);
    return {info == 0, is_scaled};
  }

  // Solves for column-major right-hand sides, in place.
  void solve(const MatrixTask& task, T* x, int columns) const {
    int info = 0;
    lapack::getrs<T>("N", stride, columns, task[factors], stride, task[pivots], x, stride, info, 1);
  }

  // The same if a was scaled. Each side gets a scale of its own, which is kept in `exponents`.
  void solve_scaled(const MatrixTask& task, T* x, int columns, int* exponents) const {
    const int* row = task[scaling.rows];
    const int* column = task[scaling.columns];
    for (std::int64_t j = 0; j < columns; ++j) {
      T* side = x + j * n;
      ExponentRange range;
      for (std::int64_t i = 0; i < n; ++i) range.include(side[i], -row[i]);
      exponents[j] = std::max((range.low + range.high) / 2,
                              range.high - std::numeric_limits<T>::max_exponent * 3 / 4);
      for (std::int64_t i = 0; i < n; ++i) side[i] = std::ldexp(side[i], -row[i] - exponents[j]);
    }
    solve(task, x, columns);
    for (std::int64_t i = 0; i < n * columns; ++i)
      x[i] = std::ldexp(x[i], exponents[i / n] - column[i % n]);
  }

  T permutation_sign(const MatrixTask& task) const {
    T sign = 1;
    for (std::int64_t i = 0; i < n; ++i) sign = task[pivots][i] == i + 1 ? sign : -sign;
    return sign;
  }

  std::int64_t n;
  int stride;
  Equilibration<T> scaling;
  WorkArray<T> factors;
  WorkArray<int> pivots;
};

}  // namespace

ScratchKernel solve_kernel(const MatrixBatch& a, std::int64_t columns) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    BatchPlan plan(a);
    const LuFactors<T> lu(plan, a.rows);
    const std::int64_t size = a.rows * columns;
    const WorkArray<T> x = plan.reserve<T>(size);
    const WorkArray<int> exponents = plan.reserve<int>(columns);
    const auto body = [=, k = blas_extent(columns)](const MatrixTask& task) {
      const auto [is_regular, is_scaled] = lu.compute(task);
      if (!is_regular) return false;
      transpose_matrix(task.input<T>(1, size), lu.n, k, task[x]);
      if (is_scaled) {
        lu.solve_scaled(task, task[x], k, task[exponents]);
      } else {
        lu.solve(task, task[x], k);
      }
      transpose_matrix(task[x], k, lu.n, task.output<T>(0, size));
      return true;
    };
    return plan.kernel(body, "is singular. For a least-squares answer, use lstsq or pinv.");
  });
}

// Row-major data is the column-major transpose, so this solves x' a' = b' where it lies.
ScratchKernel triangular_solve_kernel(const MatrixBatch& a, std::int64_t columns,
                                      Triangle triangle) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    const auto body = [triangle, n = blas_extent(a.rows), k = blas_extent(columns),
                       a_size = a.rows * a.rows,
                       b_size = a.rows * columns](const MatrixTask& task) {
      const T* matrix = task.input<T>(0, a_size);
      for (std::int64_t i = 0; i < a_size && !triangle.unit_diagonal; i += n + 1) {
        if (matrix[i] == 0) return false;
      }
      T* x = task.output<T>(0, b_size);
      std::copy_n(task.input<T>(1, b_size), b_size, x);
      lapack::trsm<T>("R", triangle.upper ? "L" : "U", triangle.transpose ? "T" : "N",
                      triangle.unit_diagonal ? "U" : "N", k, n, 1, matrix, n, x, k, 1, 1, 1, 1);
      return true;
    };
    return BatchPlan(a).kernel(body, "is singular: its diagonal has a 0.");
  });
}

ScratchKernel determinant_kernel(const MatrixBatch& a, bool logarithm) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    BatchPlan plan(a);
    const LuFactors<T> lu(plan, a.rows);
    return plan.kernel([lu, logarithm](const MatrixTask& task) {
      lu.compute(task);
      WideProduct product{lu.permutation_sign(task), lu.scaling.determinant_exponent(task)};
      for (std::int64_t i = 0; i < lu.n; ++i) product.multiply(task[lu.factors][i * (lu.n + 1)]);
      auto [fraction, exponent] = product;
      if (fraction == 0) fraction = 0;  // A singular matrix has no sign.
      if (logarithm) {
        *task.output<T>(0, 1) = static_cast<T>(fraction > 0 ? 1 : fraction < 0 ? -1 : fraction);
        *task.output<T>(1, 1) =
            static_cast<T>(std::log(2 * std::abs(fraction)) + (exponent - 1) * std::numbers::ln2);
      } else {
        *task.output<T>(0, 1) = static_cast<T>(std::ldexp(fraction, exponent));
      }
      return true;
    });
  });
}

}  // namespace pullback::kernels
