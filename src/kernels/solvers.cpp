// The kernels that rest on triangular factors: solving, determinants and adjugates.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/dispatch.hpp"
#include "kernels/blas.hpp"
#include "kernels/factorization.hpp"
#include "kernels/lapack.hpp"
#include "kernels/matrix_batch.hpp"

namespace pullback::kernels {
namespace {

// a = p l u with row pivoting, column-major in the workspace.
template <class T>
struct LuFactors {
  LuFactors(BatchPlan& plan, std::int64_t order)
      : n(order),
        stride(blas_extent(order)),
        factors(plan.reserve<T>(n * n)),
        pivots(plan.reserve<int>(n)) {}

  // Returns whether no pivot is 0. The factors are complete either way.
  bool compute(const MatrixTask& task) const {
    transpose_matrix(task.input<T>(0, n * n), n, n, task[factors]);
    int info = 0;
    if (n > 0) lapack::getrf<T>(stride, stride, task[factors], stride, task[pivots], info);
    return info == 0;
  }

  T permutation_sign(const MatrixTask& task) const {
    T sign = 1;
    for (std::int64_t i = 0; i < n; ++i) sign = task[pivots][i] == i + 1 ? sign : -sign;
    return sign;
  }

  std::int64_t n;
  int stride;
  WorkArray<T> factors;
  WorkArray<int> pivots;
};

// Grows the adjugate of an upper triangle by one row and column at a time, without dividing:
// adj [u c; 0 d] = [d adj(u), -adj(u) c; 0, det(u)].
template <class T>
void triangular_adjugate(const T* upper, std::int64_t n, T* adjugate) {
  std::fill_n(adjugate, n * n, T{0});
  T determinant = 1;
  for (std::int64_t j = 0; j < n; ++j) {
    const T* c = upper + j * n;
    T* last = adjugate + j * n;
    for (std::int64_t k = 0; k < j; ++k) {
      T* column = adjugate + k * n;
      for (std::int64_t i = 0; i <= k; ++i) {
        last[i] -= column[i] * c[k];
        column[i] *= c[j];
      }
    }
    last[j] = determinant;
    determinant *= c[j];
  }
}

}  // namespace

ScratchKernel solve_kernel(const MatrixBatch& a, std::int64_t columns) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    BatchPlan plan(a);
    const LuFactors<T> lu(plan, a.rows);
    const std::int64_t size = a.rows * columns;
    const WorkArray<T> x = plan.reserve<T>(size);
    const auto body = [=, k = blas_extent(columns)](const MatrixTask& task) {
      if (!lu.compute(task)) return false;
      transpose_matrix(task.input<T>(1, size), lu.n, k, task[x]);
      int info = 0;
      lapack::getrs<T>("N", lu.stride, k, task[lu.factors], lu.stride, task[lu.pivots], task[x],
                       lu.stride, info, 1);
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
      // The product of the pivots, as fraction * 2^exponent so that no partial product overflows.
      double fraction = lu.permutation_sign(task);
      int exponent = 0;
      for (std::int64_t i = 0; i < lu.n; ++i) {
        int shift = 0;
        fraction = std::frexp(fraction * task[lu.factors][i * (lu.n + 1)], &shift);
        exponent += shift;
      }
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

// adj(p l u) = det(p) adj(u) inverse(l) p'.
ScratchKernel adjugate_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    BatchPlan plan(a);
    const std::int64_t n = a.rows;
    const LuFactors<T> lu(plan, n);
    const WorkArray<T> result = plan.reserve<T>(n * n);
    return plan.kernel([=](const MatrixTask& task) {
      lu.compute(task);
      T* x = task[result];
      triangular_adjugate(task[lu.factors], n, x);
      lapack::trsm<T>("R", "L", "N", "U", lu.stride, lu.stride, lu.permutation_sign(task),
                      task[lu.factors], lu.stride, x, lu.stride, 1, 1, 1, 1);
      for (std::int64_t j = n - 1; j >= 0; --j) {
        const std::int64_t other = task[lu.pivots][j] - 1;
        if (other != j) std::swap_ranges(x + j * n, x + (j + 1) * n, x + other * n);
      }
      transpose_matrix(x, n, n, task.output<T>(0, n * n));
      return true;
    });
  });
}

}  // namespace pullback::kernels
