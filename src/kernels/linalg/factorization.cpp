// The Cholesky, LU, QR, eigenvalue and singular value decompositions.
#include "kernels/linalg/factorization.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "core/dispatch.hpp"
#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/equilibration.hpp"
#include "kernels/linalg/lapack.hpp"
#include "kernels/linalg/matrix_batch.hpp"

namespace pullback::kernels {
namespace {

constexpr int workspace_query = -1;

// LAPACK answers a query in floating point, which may have rounded down.
template <class T>
int workspace_length(T answer) {
  return blas_extent(static_cast<std::int64_t>(std::nextafter(answer, 2 * answer)));
}

template <class T>
void symmetrize(const T* a, std::int64_t n, T* result) {
  transpose_matrix(a, n, n, result);
  for (std::int64_t i = 0; i < n * n; ++i) result[i] = result[i] / 2 + a[i] / 2;
}

template <class T>
void fill_with_nan(const MatrixTask& task, std::initializer_list<std::int64_t> sizes) {
  std::size_t output = 0;
  for (const std::int64_t size : sizes)
    std::fill_n(task.output<T>(output++, size), size, std::numeric_limits<T>::quiet_NaN());
}

template <class T>
void negate_vector(T* vector, std::int64_t count, std::int64_t stride) {
  for (std::int64_t i = 0; i < count; ++i) vector[i * stride] = -vector[i * stride];
}

// Whether the first of the largest components is negative. Those that only rounding separates
// count as equal, so that a vector such as (1, -1) has the same sign on every machine.
template <class T>
bool points_backwards(const T* vector, std::int64_t count, std::int64_t stride) {
  T largest = 0;
  for (std::int64_t i = 0; i < count; ++i)
    largest = std::max(largest, std::abs(vector[i * stride]));
  const T threshold = largest * (1 - std::sqrt(std::numeric_limits<T>::epsilon()));
  while (std::abs(*vector) < threshold) vector += stride;
  return *vector < 0;
}

// Divides a huge or tiny vector by a power of two, and returns its exponent.
template <class T>
int bring_into_range(T* vector, std::int64_t count) {
  T largest = 0;
  for (std::int64_t i = 0; i < count; ++i) largest = std::max(largest, std::abs(vector[i]));
  if (!is_extreme(largest) || std::isinf(largest)) return 0;
  const int exponent = std::ilogb(largest);
  for (std::int64_t i = 0; i < count; ++i) vector[i] = std::ldexp(vector[i], -exponent);
  return exponent;
}

template <class T>
ScratchKernel plan_cholesky(const MatrixBatch& a) {
  const auto body = [n = a.rows, order = blas_extent(a.rows)](const MatrixTask& task) {
    T* lower = task.output<T>(0, n * n);
    symmetrize(task.input<T>(0, n * n), n, lower);
    int info = 0;
    lapack::potrf<T>("U", order, lower, order, info, 1);
    for (std::int64_t i = 0; i < n; ++i)
      std::fill(lower + i * n + i + 1, lower + (i + 1) * n, T{0});
    return info == 0;
  };
  return BatchPlan(a).kernel(
      body,
      "is not positive definite. If rounding is the cause, add a small multiple of the identity.");
}

// Scaling a column by a power of two changes no pivot and no bit of l.
template <class T>
ScratchKernel plan_lu(const MatrixBatch& a) {
  const std::int64_t m = a.rows, n = a.columns, k = std::min(m, n);
  BatchPlan plan(a);
  const WorkArray<T> matrix = plan.reserve<T>(m * n);
  const WorkArray<int> pivots = plan.reserve<int>(k), exponents = plan.reserve<int>(n);
  return plan.kernel([=, rows = blas_extent(m), columns = blas_extent(n)](const MatrixTask& task) {
    T* factors = task[matrix];
    transpose_matrix(task.input<T>(0, m * n), m, n, factors);
    for (std::int64_t j = 0; j < n; ++j) task[exponents][j] = bring_into_range(factors + j * m, m);
    int info = 0;  // The factors are complete even if a pivot is 0.
    if (k > 0) lapack::getrf<T>(rows, columns, factors, rows, task[pivots], info);
    T *l = task.output<T>(0, m * k), *u = task.output<T>(1, k * n);
    auto* order = task.output<std::int64_t>(2, m);
    std::iota(order, order + m, 0);
    for (std::int64_t j = 0; j < k; ++j) {
      std::swap(order[j], order[task[pivots][j] - 1]);
      for (std::int64_t i = 0; i < m; ++i) l[i * k + j] = i > j ? factors[j * m + i] : T(i == j);
      for (std::int64_t i = 0; i < n; ++i)
        u[j * n + i] = i < j ? 0 : times_power_of_two(factors[i * m + j], task[exponents][i]);
    }
    return true;
  });
}

template <class T>
ScratchKernel plan_qr(const MatrixBatch& a) {
  const int m = blas_extent(a.rows);
  const int n = blas_extent(a.columns);
  const int k = std::min(m, n);
  T answers[2] = {};
  int unused = 0;
  lapack::geqrf<T>(m, n, nullptr, m, nullptr, &answers[0], workspace_query, unused);
  lapack::orgqr<T>(m, k, k, nullptr, m, nullptr, &answers[1], workspace_query, unused);
  const int length = workspace_length(std::max(answers[0], answers[1]));

  BatchPlan plan(a);
  const WorkArray<T> matrix = plan.reserve<T>(a.rows * n);
  const WorkArray<T> tau = plan.reserve<T>(k);
  const WorkArray<int> exponents = plan.reserve<int>(n);
  const WorkArray<T> work = plan.reserve<T>(length);
  return plan.kernel([=, rows = a.rows, columns = a.columns](const MatrixTask& task) {
    T* factors = task[matrix];
    T* r = task.output<T>(1, k * columns);
    transpose_matrix(task.input<T>(0, rows * columns), m, n, factors);
    for (std::int64_t j = 0; j < n; ++j) task[exponents][j] = bring_into_range(factors + j * m, m);
    int info = 0;
    lapack::geqrf<T>(m, n, factors, m, task[tau], task[work], length, info);
    for (std::int64_t i = 0; i < k; ++i) {
      for (std::int64_t j = 0; j < n; ++j)
        r[i * n + j] = j < i ? 0 : times_power_of_two(factors[j * m + i], task[exponents][j]);
    }
    lapack::orgqr<T>(m, k, k, factors, m, task[tau], task[work], length, info);
    for (std::int64_t i = 0; i < k; ++i) {
      if (!(r[i * n + i] < 0)) continue;
      negate_vector(r + i * n + i, n - i, 1);
      negate_vector(factors + i * m, m, 1);
    }
    transpose_matrix(factors, k, m, task.output<T>(0, rows * k));
    return true;
  });
}

template <class T>
ScratchKernel plan_eigh(const MatrixBatch& a) {
  const int n = blas_extent(a.rows);
  const std::int64_t size = a.rows * a.rows;
  blas_extent(3 * size);  // LAPACK counts its workspace in an int.
  T answer = 0;
  int integers = 0;
  int unused = 0;
  lapack::syevd<T>("V", "L", n, nullptr, n, nullptr, &answer, workspace_query, &integers,
                   workspace_query, unused, 1, 1);
  const int length = workspace_length(answer);

  BatchPlan plan(a);
  const WorkArray<T> matrix = plan.reserve<T>(size);
  const WorkArray<T> work = plan.reserve<T>(length);
  const WorkArray<int> integer_work = plan.reserve<int>(integers);
  const auto body = [=](const MatrixTask& task) {
    T* vectors = task[matrix];
    symmetrize(task.input<T>(0, size), n, vectors);
    if (!all_finite(vectors, size)) {
      fill_with_nan<T>(task, {n, size});
      return true;
    }
    int info = 0;
    lapack::syevd<T>("V", "L", n, vectors, n, task.output<T>(0, n), task[work], length,
                     task[integer_work], integers, info, 1, 1);
    for (T* vector = vectors; vector != vectors + size; vector += n) {
      if (points_backwards(vector, n, 1)) negate_vector(vector, n, 1);
    }
    transpose_matrix(vectors, n, n, task.output<T>(1, size));
    return info == 0;
  };
  return plan.kernel(body, "has eigenvalues that did not converge.");
}

// LAPACK sees a' = v s u', so its left factor is our v' and its right factor our u.
template <class T>
ScratchKernel plan_svd(const MatrixBatch& a) {
  const int m = blas_extent(a.rows);
  const int n = blas_extent(a.columns);
  const int k = std::min(m, n);
  blas_extent(std::int64_t{5} * k * k);  // LAPACK counts its workspace in an int.
  T answer = 0;
  int unused = 0;
  lapack::gesdd<T>("S", n, m, nullptr, n, nullptr, nullptr, n, nullptr, k, &answer, workspace_query,
                   nullptr, unused, 1);
  const int length = workspace_length(answer);

  BatchPlan plan(a);
  const WorkArray<T> matrix = plan.reserve<T>(a.rows * n);
  const WorkArray<T> work = plan.reserve<T>(length);
  const WorkArray<int> integer_work = plan.reserve<int>(std::int64_t{8} * k);
  const auto body = [=, rows = a.rows, columns = a.columns](const MatrixTask& task) {
    std::copy_n(task.input<T>(0, rows * n), rows * n, task[matrix]);
    if (!all_finite(task[matrix], rows * n)) {
      fill_with_nan<T>(task, {rows * k, k, k * columns});
      return true;
    }
    T* u = task.output<T>(0, rows * k);
    T* vh = task.output<T>(2, k * columns);
    int info = 0;
    lapack::gesdd<T>("S", n, m, task[matrix], n, task.output<T>(1, k), vh, n, u, k, task[work],
                     length, task[integer_work], info, 1);
    for (std::int64_t i = 0; i < k; ++i) {
      if (!points_backwards(u + i, m, k)) continue;
      negate_vector(u + i, m, k);
      negate_vector(vh + i * n, n, 1);
    }
    return info == 0;
  };
  return plan.kernel(body, "has singular values that did not converge.");
}

}  // namespace

ScratchKernel cholesky_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() { return plan_cholesky<T>(a); });
}

ScratchKernel lu_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() { return plan_lu<T>(a); });
}

ScratchKernel qr_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() { return plan_qr<T>(a); });
}

ScratchKernel eigh_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() { return plan_eigh<T>(a); });
}

ScratchKernel svd_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() { return plan_svd<T>(a); });
}

}  // namespace pullback::kernels
