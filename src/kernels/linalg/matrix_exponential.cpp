// The exponential by scaling and squaring: exp(a) = r(a / 2^s)^(2^s), with r the Pade approximant
// of degree 13. The choice of s follows Al-Mohy and Higham. The degree is never lowered for a small
// matrix, so that the result's derivatives are as accurate as it is.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/linalg/matrix_batch.hpp"
#include "kernels/linalg/matrix_functions.hpp"
#include "kernels/linalg/square_matrix.hpp"

namespace pullback::kernels {
namespace {

constexpr int pade_degree = 13;
// Up to this size of a, the approximant's backward error is below the rounding of float64.
constexpr double pade_reach = 4.25;

// r(a) = p(a) / p(-a). These are the coefficients of p.
constexpr std::array<double, pade_degree + 1> pade_coefficients = [] {
  std::array<double, pade_degree + 1> b = {1};
  for (int k = 1; k <= pade_degree; ++k)
    b[k] = b[k - 1] * (pade_degree - k + 1) / ((2 * pade_degree - k + 1) * k);
  return b;
}();

struct ExponentialWork {
  SquareMatrix a, a2, a4, a6, even, odd, spare;
  double *diagonal, *scales;
  int* pivots;
};

void halve(SquareMatrix x, int times) {
  if (times == 0) return;
  const double factor = std::ldexp(1.0, -times);
  for (std::int64_t i = 0; i < x.size(); ++i) x.data[i] *= factor;
}

// The powers of a matrix that is far from normal are small by cancellation, which rounding undoes.
// This many halvings bring the first term of the error, taken in magnitudes, below the rounding.
double halvings_for_rounding(const ExponentialWork& work, double norm) {
  constexpr int power = 2 * pade_degree + 1;
  const double coefficient = pade_coefficients.back() * pade_coefficients.back() / power;
  const int n = work.a.n;
  double* sums = work.even.data;
  double* next = work.odd.data;
  std::fill_n(sums, n, 1.0);
  for (int k = 0; k < power; ++k, std::swap(sums, next)) {
    for (int j = 0; j < n; ++j) {
      double total = 0;
      for (int i = 0; i < n; ++i) total += sums[i] * std::abs(work.a(i, j));
      next[j] = total / norm;
    }
  }
  const double excess = coefficient * *std::max_element(sums, sums + n) * 0x1p53;
  return std::log2(excess) / (power - 1) + std::log2(norm);
}

// Scales a, computes its powers, and returns s.
int scale_for_pade(const ExponentialWork& work) {
  const double given = std::min(work.a.norm(), std::numeric_limits<double>::max());
  // The sixth power must not overflow.
  const int first = given > 0x1p100 ? std::ilogb(given) - 100 : 0;
  halve(work.a, first);
  work.a2.set_product(work.a, work.a);
  work.a4.set_product(work.a2, work.a2);
  work.a6.set_product(work.a4, work.a2);
  if (given <= pade_reach) return 0;
  const double size = std::max(std::pow(work.a4.norm(), 0.25), std::pow(work.a6.norm(), 1.0 / 6));
  const int more = static_cast<int>(std::ceil(
      std::max({0.0, std::log2(size / pade_reach), halvings_for_rounding(work, work.a.norm())})));
  halve(work.a, more);
  halve(work.a2, 2 * more);
  halve(work.a4, 4 * more);
  halve(work.a6, 6 * more);
  return first + more;
}

// The sum of b[2k] a^2k for k up to 6.
void even_polynomial(const ExponentialWork& work, const double* b, SquareMatrix result) {
  const auto combination = [&](const double* c, std::int64_t i) {
    return c[2] * work.a2.data[i] + c[4] * work.a4.data[i] + c[6] * work.a6.data[i];
  };
  for (std::int64_t i = 0; i < result.size(); ++i) work.spare.data[i] = combination(b + 6, i);
  result.set_product(work.a6, work.spare);
  for (std::int64_t i = 0; i < result.size(); ++i) result.data[i] += combination(b, i);
  result.add_to_diagonal(b[0]);
}

SquareMatrix matrix_exponential(const ExponentialWork& work) {
  const bool is_triangular = work.a.all_pairs([](double, double below) { return below == 0; });
  for (int i = 0; i < work.a.n; ++i) work.diagonal[i] = work.a(i, i);
  work.a.balance(work.scales, work.spare);
  const int squarings = scale_for_pade(work);
  even_polynomial(work, pade_coefficients.data() + 1, work.even);
  work.odd.set_product(work.a, work.even);
  even_polynomial(work, pade_coefficients.data(), work.even);
  SquareMatrix result = work.spare;
  SquareMatrix other = work.even;
  for (std::int64_t i = 0; i < result.size(); ++i) {
    result.data[i] = work.even.data[i] + work.odd.data[i];
    other.data[i] = work.even.data[i] - work.odd.data[i];
  }
  result.divide_by(other, work.pivots);
  for (int left = squarings;; --left) {
    // Squaring doubles the relative error, which a known diagonal need not suffer.
    for (int i = 0; i < result.n && is_triangular; ++i)
      result(i, i) = std::exp(std::ldexp(work.diagonal[i], -left));
    if (left == 0) break;
    other.set_product(result, result);
    std::swap(result, other);
  }
  result.rescale(work.scales, 1);
  return result;
}

}  // namespace

ScratchKernel expm_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    BatchPlan plan(a);
    const int n = blas_extent(a.rows);
    const std::int64_t size = a.rows * n;
    std::array<WorkArray<double>, 7> squares = {};
    for (WorkArray<double>& square : squares) square = plan.reserve<double>(size);
    const WorkArray<double> diagonal = plan.reserve<double>(n);
    const WorkArray<double> scales = plan.reserve<double>(n);
    const WorkArray<int> pivots = plan.reserve<int>(n);
    return plan.kernel([=](const MatrixTask& task) {
      const T* matrix = task.input<T>(0, size);
      T* result = task.output<T>(0, size);
      if (!all_finite(matrix, size)) {
        std::fill_n(result, size, std::numeric_limits<T>::quiet_NaN());
        return true;
      }
      const auto at = [&](std::size_t i) { return SquareMatrix{task[squares[i]], n}; };
      const ExponentialWork work{at(0), at(1), at(2),          at(3),        at(4),
                                 at(5), at(6), task[diagonal], task[scales], task[pivots]};
      work.a.load(matrix);
      const bool is_lower = work.a.all_pairs([](double above, double) { return above == 0; });
      if (is_lower) work.a.load(matrix, true);
      matrix_exponential(work).store(result, is_lower);
      return true;
    });
  });
}

}  // namespace pullback::kernels
