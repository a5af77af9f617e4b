// The principal square root and logarithm, by way of the Schur form.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/linalg/matrix_batch.hpp"
#include "kernels/linalg/matrix_functions.hpp"
#include "kernels/linalg/schur.hpp"

namespace pullback::kernels {
namespace {

constexpr double double_epsilon = std::numeric_limits<double>::epsilon();
constexpr std::string_view unconverged = "has eigenvalues that did not converge.";

// `body` gets the first input, loaded but not reduced, and gives the reason if it fails.
template <class T, class Body>
ScratchKernel plan_with_schur(BatchPlan& plan, std::int64_t n, const Body& body) {
  const SchurLayout layout(plan, n);
  return plan.kernel_with_reasons([=](const MatrixTask& task) -> std::string_view {
    const T* a = task.input<T>(0, n * n);
    T* result = task.output<T>(0, n * n);
    if (!all_finite(a, n * n)) {
      std::fill_n(result, n * n, std::numeric_limits<T>::quiet_NaN());
      return {};
    }
    Schur schur(layout, task, a);
    return body(task, schur, result);
  });
}

// Whether a real eigenvalue is at most `bound`.
bool has_eigenvalue_up_to(const Schur& schur, double bound) {
  for (int i = 0; i < schur.t.n; i += schur.block_size(i)) {
    if (schur.is_real(i) && schur.t(i, i) <= bound) return true;
  }
  return false;
}

// Whether an eigenvalue is 0, or has been computed to be within that fraction of the largest.
bool has_vanishing_eigenvalue(const Schur& schur, double fraction) {
  for (int i = 0; i < schur.t.n; i += schur.block_size(i)) {
    const double bound = schur.is_exact(i) ? 0 : fraction * schur.radius();
    if (std::abs(schur.eigenvalue(i)) <= bound) return true;
  }
  return false;
}

// Eigenvalues within `noise` of 0 may be 0, as those of a computed covariance are.
std::string_view take_principal_root(Schur& schur, double noise) {
  const SquareMatrix t = schur.t;
  if (has_eigenvalue_up_to(schur, std::nextafter(-noise, -1e308))) {
    return "has a negative eigenvalue, so its principal square root is not real. If rounding is "
           "the cause, add a small multiple of the identity.";
  }
  int order = t.n;
  if (schur.is_symmetric) {
    for (int i = 0; i < t.n; ++i) t(i, i) = std::max(t(i, i), 0.0);
  } else if (has_eigenvalue_up_to(schur, 0) ||
             has_vanishing_eigenvalue(schur, 4 * double_epsilon)) {
    order = schur.move_zeros_last(noise);
    if (order < 0) return unconverged;
    const double negligible = std::max(noise, 16 * double_epsilon * t.norm());
    for (int j = order; j < t.n; ++j) {
      for (int i = order; i < t.n; ++i) {
        if (std::abs(std::exchange(t(i, j), 0)) <= negligible) continue;
        return "has the eigenvalue 0 with too few eigenvectors, so it has no principal square "
               "root. Add a small multiple of the identity.";
      }
    }
  }
  schur.take_root(order);
  return {};
}

// Within this distance of the identity, the rule below is exact to float64.
constexpr double logarithm_reach = 0.25;

// The positive nodes of the eight-point Gauss-Legendre rule, with their weights.
constexpr std::array<std::pair<double, double>, 4> legendre_rule = {{
    {0.18343464249564980, 0.36268378337836198},
    {0.52553240991632899, 0.31370664587788729},
    {0.79666647741362674, 0.22238103445337447},
    {0.96028985649753623, 0.10122853629037626},
}};

struct LogarithmWork {
  SquareMatrix result, term, divisor;
  std::complex<double>* eigenvalues;
  double* off_diagonal;
  int* pivots;
};

// log(I + x) is the integral of inverse(I + s x) x for s from 0 to 1. This overwrites a = I + x.
void logarithm_near_identity(SquareMatrix a, double factor, const LogarithmWork& work) {
  a.add_to_diagonal(-1);
  std::fill_n(work.result.data, a.size(), 0.0);
  for (const auto& [node, weight] : legendre_rule) {
    for (const double s : {(1 - node) / 2, (1 + node) / 2}) {
      std::copy_n(a.data, a.size(), work.term.data);
      for (std::int64_t i = 0; i < a.size(); ++i) work.divisor.data[i] = s * a.data[i];
      work.divisor.add_to_diagonal(1);
      work.term.divide_by(work.divisor, work.pivots);
      for (std::int64_t i = 0; i < a.size(); ++i)
        work.result.data[i] += factor * weight / 2 * work.term.data[i];
    }
  }
}

// log t = 2^k log(t^(1 / 2^k)). The roots round the diagonal blocks away, so those come from their
// eigenvalues: log m = log|z| I + arg(z) (m - real(z) I) / imag(z).
void triangular_logarithm(Schur& schur, const LogarithmWork& work) {
  const SquareMatrix t = schur.t;
  for (int i = 0; i < t.n; i += schur.block_size(i)) {
    work.eigenvalues[i] = schur.eigenvalue(i);
    if (schur.block_size(i) == 1) continue;
    work.off_diagonal[i] = t(i, i + 1);
    work.off_diagonal[i + 1] = t(i + 1, i);
  }
  if (schur.is_symmetric) {
    std::fill_n(work.result.data, t.size(), 0.0);
  } else {
    double factor = 1;
    while (t.norm(1) > logarithm_reach && std::isfinite(factor)) {
      schur.take_root(t.n);
      factor *= 2;
    }
    logarithm_near_identity(t, factor, work);
  }
  for (int i = 0; i < t.n; ++i) {
    const std::complex<double> z = work.eigenvalues[i];
    work.result(i, i) = std::log(z).real();
    if (z.imag() == 0) continue;
    work.result(i + 1, i + 1) = work.result(i, i);
    work.result(i, i + 1) = std::arg(z) * (work.off_diagonal[i] / z.imag());
    work.result(i + 1, i) = std::arg(z) * (work.off_diagonal[i + 1] / z.imag());
    ++i;
  }
}

std::string_view principal_logarithm(Schur& schur, const LogarithmWork& work) {
  if (schur.t.norm(1) <= logarithm_reach) {
    logarithm_near_identity(schur.t, 1, work);
    return {};
  }
  if (!schur.reduce()) return unconverged;
  if (has_vanishing_eigenvalue(schur, 4 * double_epsilon))
    return "is singular, so it has no logarithm. Add a small multiple of the identity.";
  if (has_eigenvalue_up_to(schur, 0)) {
    return "has a negative eigenvalue, so its principal logarithm is not real. If rounding is the "
           "cause, add a small multiple of the identity.";
  }
  triangular_logarithm(schur, work);
  schur.from_basis(work.result);
  return {};
}

}  // namespace

ScratchKernel sqrtm_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    BatchPlan plan(a);
    const double rounding =
        4 * std::sqrt(static_cast<double>(a.rows)) * std::numeric_limits<T>::epsilon();
    return plan_with_schur<T>(plan, a.rows, [=](const MatrixTask&, Schur& schur, T* result) {
      if (!schur.reduce()) return unconverged;
      const std::string_view failure = take_principal_root(schur, rounding * schur.radius());
      schur.from_basis(schur.t);
      schur.t.store(result, schur.is_transposed);
      return failure;
    });
  });
}

ScratchKernel sqrtm_backward_kernel(const MatrixBatch& y) {
  return dispatch_floating(y.dtype, [&]<class T>() {
    BatchPlan plan(y);
    const WorkArray<double> solution = plan.reserve<double>(y.rows * y.rows);
    // What is left of an eigenvalue of 0: the root of the error in float64, or the rounding of y.
    const double residue =
        std::max<double>(2 * std::sqrt(double_epsilon), 4 * std::numeric_limits<T>::epsilon());
    const auto body = [=](const MatrixTask& task, Schur& schur, T* result) -> std::string_view {
      if (!schur.reduce()) return unconverged;
      if (has_eigenvalue_up_to(schur, 0) || has_vanishing_eigenvalue(schur, residue)) {
        return "is singular, so sqrtm has no finite derivative there. Add a small multiple of the "
               "identity.";
      }
      const SquareMatrix z{task[solution], schur.t.n};
      z.load(task.input<T>(1, z.size()), !schur.is_transposed);
      schur.to_basis(z);
      schur.solve_sylvester(z);
      schur.from_basis(z);
      z.store(result, !schur.is_transposed);
      return {};
    };
    return plan_with_schur<T>(plan, y.rows, body);
  });
}

ScratchKernel logm_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    BatchPlan plan(a);
    const int n = blas_extent(a.rows);
    const WorkArray<double> sum = plan.reserve<double>(a.rows * n);
    const WorkArray<double> term = plan.reserve<double>(a.rows * n);
    const WorkArray<double> divisor = plan.reserve<double>(a.rows * n);
    const auto eigenvalues = plan.reserve<std::complex<double>>(n);
    const WorkArray<double> off_diagonal = plan.reserve<double>(n);
    const WorkArray<int> pivots = plan.reserve<int>(n);
    return plan_with_schur<T>(plan, n, [=](const MatrixTask& task, Schur& schur, T* result) {
      const LogarithmWork work{{task[sum], n},    {task[term], n},    {task[divisor], n},
                               task[eigenvalues], task[off_diagonal], task[pivots]};
      const std::string_view failure = principal_logarithm(schur, work);
      if (failure.empty()) work.result.store(result, schur.is_transposed);
      return failure;
    });
  });
}

}  // namespace pullback::kernels
