#include "kernels/linalg/schur.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/lapack.hpp"

namespace pullback::kernels {

// The lengths are what dsyevd needs, and enough for the other routines to work in blocks.
SchurLayout::SchurLayout(BatchPlan& plan, std::int64_t order)
    : n(blas_extent(order)),
      work_length(blas_extent(2 * order * order + 64 * order + 1)),
      integer_length(5 * n + 3),
      t(plan.reserve<double>(order * order)),
      q(plan.reserve<double>(order * order)),
      spare(plan.reserve<double>(order * order)),
      vectors(plan.reserve<double>(4 * order)),
      work(plan.reserve<double>(work_length)),
      integers(plan.reserve<int>(integer_length)) {}

Schur::Schur(const SchurLayout& layout, const MatrixTask& task)
    : t{task[layout.t], layout.n},
      layout_(layout),
      q_{task[layout.q], layout.n},
      spare_{task[layout.spare], layout.n},
      diagonal_(task[layout.vectors]),
      scales_(diagonal_ + layout.n),
      real_(scales_ + layout.n),
      imaginary_(real_ + layout.n),
      work_(task[layout.work]),
      integers_(task[layout.integers]) {}

// dgees would first permute the matrix, which mixes the blocks of a block triangle.
bool Schur::reduce() {
  const int n = t.n;
  const int length = layout_.work_length;
  for (int i = 0; i < n; ++i) diagonal_[i] = t(i, i);
  is_symmetric = t.all_pairs([](double above, double below) { return above == below; });
  int info = 0;
  if (is_symmetric) {
    std::fill_n(scales_, n, 1.0);
    std::copy_n(t.data, t.size(), q_.data);
    lapack::syevd<double>("V", "L", n, q_.data, n, real_, work_, length, integers_,
                          layout_.integer_length, info, 1, 1);
    std::fill_n(t.data, t.size(), 0.0);
    for (int i = 0; i < n; ++i) t(i, i) = real_[i];
  } else {
    t.balance(scales_, spare_);
    // The iteration takes numbers near the bottom of the range for 0.
    const int exponent = std::ilogb(std::min(t.norm(), std::numeric_limits<double>::max()));
    const auto scale = [&](int by) {
      if (std::abs(by) < 400) return;
      std::for_each_n(t.data, t.size(), [by](double& x) { x = std::ldexp(x, by); });
    };
    scale(-exponent);
    lapack::dgehrd_(n, 1, n, t.data, n, real_, work_, length, info);
    std::copy_n(t.data, t.size(), q_.data);
    lapack::dorghr_(n, 1, n, q_.data, n, real_, work_, length, info);
    for (int j = 0; j + 2 < n; ++j) std::fill_n(&t(j + 2, j), n - j - 2, 0.0);
    lapack::dhseqr_("S", "V", n, 1, n, t.data, n, real_, imaginary_, q_.data, n, work_, length,
                    info, 1, 1);
    scale(exponent);
  }
  for (int i = 0; i < n; i += block_size(i)) radius_ = std::max(radius_, std::abs(eigenvalue(i)));
  return info == 0;
}

// LAPACK leaves a block as [x b; c x] with b c < 0.
std::complex<double> Schur::eigenvalue(int i) const {
  if (block_size(i) == 1) return t(i, i);
  return {t(i, i), std::sqrt(std::abs(t(i, i + 1))) * std::sqrt(std::abs(t(i + 1, i)))};
}

bool Schur::is_real(int i) const {
  if (block_size(i) == 1) return true;
  const double b = std::abs(t(i, i + 1));
  const double c = std::abs(t(i + 1, i));
  return std::min(b, c) <= 16 * std::numeric_limits<double>::epsilon() * std::max({radius_, b, c});
}

bool Schur::is_exact(int i) const {
  return block_size(i) == 1 && std::count(diagonal_, diagonal_ + t.n, t(i, i)) > 0;
}

int Schur::move_zeros_last(double bound) {
  for (int i = 0; i < t.n; i += block_size(i))
    std::fill_n(integers_ + i, block_size(i), std::abs(eigenvalue(i)) > bound ? 1 : 0);
  int others = 0;
  int info = 0;
  double unused = 0;
  lapack::dtrsen_("N", "V", integers_, t.n, t.data, t.n, q_.data, t.n, real_, imaginary_, others,
                  unused, unused, work_, layout_.work_length, integers_ + t.n, 1, info, 1, 1);
  return info == 0 ? others : -1;
}

// Solves s x + x b = c in place, where s is the first `rows` rows and columns of t, and b its
// diagonal block at `column`. dtrsyl would perturb every divisor that is small beside all of t.
void Schur::solve_block_column(double* x, int rows, int column) const {
  const std::int64_t stride = t.n;
  const int width = block_size(column);
  for (int end = rows; end > 0;) {
    const int height = end > 1 && t(end - 1, end - 2) != 0 ? 2 : 1;
    const int first = end - height;
    double block[4] = {};
    double scale = 1;
    if (height == 1 && width == 1) {
      block[0] = x[first] / (t(first, first) + t(column, column));
    } else {
      double norm = 0;
      int info = 0;
      lapack::dlasy2_(0, 0, 1, height, width, &t(first, first), t.n, &t(column, column), t.n,
                      x + first, t.n, scale, block, 2, norm, info);
    }
    for (int j = 0; j < width; ++j) {
      double* target = x + j * stride;
      for (int k = 0; k < height; ++k) {
        const double value = target[first + k] = block[2 * j + k] / scale;
        const double* above = &t(0, first + k);
        for (int i = 0; i < first; ++i) target[i] -= above[i] * value;
      }
    }
    end = first;
  }
}

// A block m with eigenvalues x + iy and x - iy has the root r I + (m - x I) / 2r, where r is the
// real part of their roots.
void Schur::take_root(int order) {
  for (int j = 0; j < t.n; j += block_size(j)) {
    const double root = std::sqrt(eigenvalue(j)).real();
    t(j, j) = root;
    if (block_size(j) == 2) {
      t(j + 1, j + 1) = root;
      t(j, j + 1) /= 2 * root;
      t(j + 1, j) /= 2 * root;
    }
    if (!is_symmetric) solve_block_column(&t(0, j), std::min(j, order), j);
  }
}

void Schur::solve_sylvester(SquareMatrix c) const {
  const int n = t.n;
  for (int j = 0; j < n; j += block_size(j)) {
    if (is_symmetric) {
      for (int i = 0; i < n; ++i) c(i, j) /= t(i, i) + t(j, j);
      continue;
    }
    for (int column = j; column < j + block_size(j); ++column) {
      for (int k = 0; k < j; ++k) {
        const double factor = t(k, column);
        for (int i = 0; i < n; ++i) c(i, column) -= c(i, k) * factor;
      }
    }
    solve_block_column(&c(0, j), n, j);
  }
}

void Schur::to_basis(SquareMatrix x) const {
  x.rescale(scales_, -1);
  spare_.set_product(q_, x, true);
  x.set_product(spare_, q_);
}

void Schur::from_basis(SquareMatrix x) const {
  spare_.set_product(q_, x);
  x.set_product(spare_, q_, false, true);
  x.rescale(scales_, 1);
}

}  // namespace pullback::kernels
