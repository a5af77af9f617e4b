// The adjugate and its derivative at any rank. Elimination gives a = x d y with a diagonal d and
// well-conditioned x and y. Then adj(a) = det(x y) inverse(y) adj(d) inverse(x), and adj(d) and its
// derivative are products of pivots that leave one or two out.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/equilibration.hpp"
#include "kernels/linalg/factorization.hpp"
#include "kernels/linalg/lapack.hpp"
#include "kernels/linalg/matrix_batch.hpp"

namespace pullback::kernels {
namespace {

// Where they lie in the workspace.
struct LduLayout {
  LduLayout(BatchPlan& plan, std::int64_t n)
      : scaling(plan, n),
        factors(plan.reserve<double>(n * n)),
        middle(plan.reserve<double>(n * n)),
        ratios(plan.reserve<double>(n)),
        rows(plan.reserve<int>(n)),
        columns(plan.reserve<int>(n)) {}

  Equilibration<double> scaling;
  WorkArray<double> factors, middle, ratios;
  WorkArray<int> rows, columns;
};

// The equilibrated a, with its rows and columns reordered, as l d u with unit triangles.
class LduFactors {
 public:
  LduFactors(const LduLayout& layout, const MatrixTask& task)
      : layout_(layout),
        task_(task),
        n_(layout.scaling.n),
        order_(static_cast<int>(n_)),
        factors_(task[layout.factors]),
        middle_(task[layout.middle]),
        rows_(task[layout.rows]),
        columns_(task[layout.columns]) {}

  template <class T>
  void compute(const T* a) {
    for (std::int64_t i = 0; i < n_; ++i) {
      for (std::int64_t j = 0; j < n_; ++j) middle(i, j) = a[i * n_ + j];
    }
    layout_.scaling.apply(task_, middle_);
    if (!pivot_on_rows()) pivot_completely();
  }

  double pivot(std::int64_t i) const { return factors_[i * (n_ + 1)]; }

  // The position of the smallest pivot but the one at `skipped`.
  std::int64_t smallest_pivot(std::int64_t skipped = -1) const {
    std::int64_t best = -1;
    for (std::int64_t i = 0; i < n_; ++i) {
      if (i != skipped && (best < 0 || std::abs(pivot(i)) < std::abs(pivot(best)))) best = i;
    }
    return best;
  }

  // det(a), with these pivots taken as 1.
  WideProduct determinant_without(std::int64_t first, std::int64_t second = -1) const {
    WideProduct product{sign_, layout_.scaling.determinant_exponent(task_)};
    for (std::int64_t i = 0; i < n_; ++i) {
      if (i != first && i != second) product.multiply(pivot(i));
    }
    return product;
  }

  double& middle(std::int64_t i, std::int64_t j) { return middle_[j * n_ + i]; }

  // Sets the middle to inverse(x) e' inverse(y) over a power of two, and returns its exponent.
  template <class T>
  int enter(const T* e) {
    ExponentRange range;
    for_each_place([&](std::int64_t, std::int64_t, std::int64_t place, int scale) {
      range.include(e[place], -scale);
    });
    const int exponent = std::max((range.low + range.high) / 2, range.high - 800);
    for_each_place([&](std::int64_t i, std::int64_t j, std::int64_t place, int scale) {
      middle(i, j) = times_power_of_two<double>(e[place], -scale - exponent);
    });
    divide("L", "L");
    divide("R", "U");
    return exponent;
  }

  // Writes factor inverse(y) middle inverse(x), or its transpose.
  template <class T>
  void leave(const WideProduct& factor, T* result, bool transpose) {
    divide("L", "U");
    divide("R", "L");
    for_each_place([&](std::int64_t i, std::int64_t j, std::int64_t place, int scale) {
      result[transpose ? rows_[i] * n_ + columns_[j] : place] = static_cast<T>(
          times_power_of_two(factor.fraction * middle(j, i), factor.exponent - scale));
    });
  }

 private:
  double& at(std::int64_t i, std::int64_t j) { return factors_[j * n_ + i]; }

  void start() {
    std::copy_n(middle_, n_ * n_, factors_);
    std::iota(rows_, rows_ + n_, 0);
    std::iota(columns_, columns_ + n_, 0);
    sign_ = 1;
  }

  void exchange(int* order, std::int64_t i, std::int64_t j) {
    std::swap(order[i], order[j]);
    if (i != j) sign_ = -sign_;
  }

  // Takes d out of the upper triangle. Returns whether the unit triangle has no large element.
  bool separate_pivots() {
    constexpr double largest_element = 64;
    for (std::int64_t j = 0; j < n_; ++j) {
      for (std::int64_t i = 0; i < j; ++i) {
        if (at(i, j) != 0) at(i, j) /= pivot(i);
        if (std::abs(at(i, j)) > largest_element) return false;
      }
    }
    return true;
  }

  // The fast way, which fails if a small pivot comes too early.
  bool pivot_on_rows() {
    start();
    int info = 0;
    lapack::getrf<double>(order_, order_, factors_, order_, columns_, info);
    for (std::int64_t i = 0; i < n_; ++i) exchange(rows_, i, columns_[i] - 1);
    std::iota(columns_, columns_ + n_, 0);
    return separate_pivots();
  }

  void pivot_completely() {
    start();
    for (std::int64_t k = 0; k < n_; ++k) {
      std::int64_t row = k;
      std::int64_t column = k;
      for (std::int64_t j = k; j < n_; ++j) {
        const std::int64_t i = k + lapack::idamax_(static_cast<int>(n_ - k), &at(k, j), 1) - 1;
        if (std::abs(at(i, j)) <= std::abs(at(row, column))) continue;
        row = i;
        column = j;
      }
      if (at(row, column) == 0) break;
      for (std::int64_t j = 0; j < n_; ++j) std::swap(at(k, j), at(row, j));
      for (std::int64_t i = 0; i < n_; ++i) std::swap(at(i, k), at(i, column));
      exchange(rows_, k, row);
      exchange(columns_, k, column);
      for (std::int64_t i = k + 1; i < n_; ++i) at(i, k) /= pivot(k);
      for (std::int64_t j = k + 1; j < n_; ++j) {
        const double factor = at(k, j);
        for (std::int64_t i = k + 1; i < n_; ++i) at(i, j) -= at(i, k) * factor;
      }
    }
    separate_pivots();
  }

  void divide(const char* side, const char* triangle) {
    lapack::trsm<double>(side, triangle, "N", "U", order_, order_, 1, factors_, order_, middle_,
                         order_, 1, 1, 1, 1);
  }

  // For each element of l d u: where a row-major a' has it, and the exponent that it was scaled by.
  template <class Visit>
  void for_each_place(const Visit& visit) const {
    const int* row_scales = task_[layout_.scaling.rows];
    const int* column_scales = task_[layout_.scaling.columns];
    for (std::int64_t j = 0; j < n_; ++j) {
      for (std::int64_t i = 0; i < n_; ++i)
        visit(i, j, columns_[j] * n_ + rows_[i], row_scales[rows_[i]] + column_scales[columns_[j]]);
    }
  }

  const LduLayout& layout_;
  const MatrixTask& task_;
  std::int64_t n_;
  int order_;
  double *factors_, *middle_;
  int *rows_, *columns_;
  double sign_ = 1;
};

// Runs `body` on the factors, unless the order is 1, or the result is
// NaN, or is 0 because more than `left_out` pivots are.
template <class T, class Body>
ScratchKernel plan_from_pivots(const MatrixBatch& a, int left_out, const Body& body) {
  BatchPlan plan(a);
  const std::int64_t n = blas_extent(a.rows);
  const LduLayout layout(plan, n);
  return plan.kernel([=](const MatrixTask& task) {
    const T* matrix = task.input<T>(0, n * n);
    T* result = task.output<T>(0, n * n);
    if (n == 1) {
      *result = left_out == 1 ? 1 : 0;
    } else if (!all_finite(matrix, n * n)) {
      std::fill_n(result, n * n, std::numeric_limits<T>::quiet_NaN());
    } else {
      LduFactors factors(layout, task);
      factors.compute(matrix);
      int zeros = 0;
      for (std::int64_t i = 0; i < n; ++i) zeros += factors.pivot(i) == 0 ? 1 : 0;
      if (zeros > left_out) {
        std::fill_n(result, n * n, T{0});
      } else {
        body(task, factors, task[layout.ratios], result);
      }
    }
    return true;
  });
}

}  // namespace

// Products are taken relative to the largest, which leaves out the smallest pivot.
ScratchKernel adjugate_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    const auto body = [n = a.rows](const MatrixTask&, LduFactors& d, double*, T* result) {
      const std::int64_t least = d.smallest_pivot();
      std::fill_n(&d.middle(0, 0), n * n, 0.0);
      for (std::int64_t i = 0; i < n; ++i)
        d.middle(i, i) = i == least ? 1 : d.pivot(least) / d.pivot(i);
      d.leave(d.determinant_without(least), result, false);
    };
    return plan_from_pivots<T>(a, 1, body);
  });
}

// With w[i][j] the product of all pivots but those two, adj(d) changes along e by -w[i][j] e[i][j]
// off the diagonal, and by the sum of w[i][k] e[k][k] over the other k on it.
ScratchKernel adjugate_backward_kernel(const MatrixBatch& a) {
  return dispatch_floating(a.dtype, [&]<class T>() {
    const auto body = [n = a.rows](const MatrixTask& task, LduFactors& d, double* diagonal,
                                   T* result) {
      const std::int64_t least = d.smallest_pivot();
      const std::int64_t next = d.smallest_pivot(least);
      const auto relative_product = [&](std::int64_t i, std::int64_t j) {
        if (j == least || i == next) std::swap(i, j);
        return (i == least ? 1 : d.pivot(least) / d.pivot(i)) *
               (j == next ? 1 : d.pivot(next) / d.pivot(j));
      };
      WideProduct factor = d.determinant_without(least, next);
      factor.exponent += d.enter(task.input<T>(1, n * n));
      for (std::int64_t i = 0; i < n; ++i) diagonal[i] = std::exchange(d.middle(i, i), 0);
      for (std::int64_t j = 0; j < n; ++j) {
        for (std::int64_t i = 0; i < n; ++i) {
          if (i == j) continue;
          const double w = relative_product(i, j);
          d.middle(i, j) *= -w;
          d.middle(j, j) += w * diagonal[i];
        }
      }
      d.leave(factor, result, true);
    };
    return plan_from_pivots<T>(a, 2, body);
  });
}

}  // namespace pullback::kernels
