#include "kernels/fft/complex_transform.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace pullback::kernels {
namespace {

// Eights while that leaves no lone 2, then fours, then primes. Their product falls short of the
// length if that has a larger prime factor.
std::vector<std::int64_t> radices_of(std::int64_t length) {
  std::vector<std::int64_t> radices;
  const auto take = [&](std::int64_t radix) {
    radices.push_back(radix);
    length /= radix;
  };
  while (length % 8 == 0 && length % 32 != 16) take(8);
  while (length % 4 == 0) take(4);
  for (std::int64_t prime = 2; prime <= largest_radix; ++prime) {
    while (length % prime == 0) take(prime);
  }
  return radices;
}

// The first number from `least` on with no prime factor above 5.
std::int64_t smooth_length(std::int64_t least) {
  std::int64_t best = 2 * least;
  for (std::int64_t fives = 1; fives < best; fives *= 5) {
    for (std::int64_t odd = fives; odd < best; odd *= 3) {
      std::int64_t length = odd;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

std::int64_t whole_blocks(std::int64_t signals, std::int64_t width) {
  return (signals + width - 1) / width;
}

// The rows of the matrix that leaves the fewest lanes idle, and is near a square.
std::int64_t matrix_rows(std::int64_t length, std::int64_t width) {
  const auto waste = [&](std::int64_t count) {
    return static_cast<double>(whole_blocks(count, width) * width) / static_cast<double>(count);
  };
  std::int64_t best = 1;
  double least = std::numeric_limits<double>::infinity();
  for (std::int64_t rows = 1; rows * rows <= length; ++rows) {
    if (length % rows != 0) continue;
    const std::int64_t columns = length / rows;
    const double cost = waste(rows) + waste(columns) +
                        std::log2(static_cast<double>(columns) / static_cast<double>(rows)) / 16;
    if (cost < least) best = rows;
    least = std::min(least, cost);
  }
  return best;
}

template <class T>
void append_parts(std::vector<T>& table, std::complex<double> z) {
  table.insert(table.end(), {static_cast<T>(z.real()), static_cast<T>(z.imag())});
}

}  // namespace

std::complex<double> unit_root(std::int64_t k, std::int64_t n) {
  // Whole quarter turns come off in integers, which leaves an angle within an eighth.
  const std::int64_t quarters = (8 * k + n) / (2 * n);
  const double angle =
      std::numbers::pi / 2 * (static_cast<double>(4 * k - quarters * n) / static_cast<double>(n));
  const double cosine = std::cos(angle), sine = std::sin(angle);
  const std::complex<double> turned[] = {
      {cosine, -sine}, {-sine, -cosine}, {-cosine, sine}, {sine, cosine}};
  return turned[quarters % 4];
}

template <class T>
StockhamPasses<T>::StockhamPasses(std::int64_t length)
    : length_(length), radices_(radices_of(length)) {
  for (const std::int64_t radix : radices_) {
    for (std::int64_t k = 0; k < radix; ++k) append_parts(roots_, unit_root(k, radix));
    for (std::int64_t group = 0; group < length / radix; ++group) {
      for (std::int64_t k = 1; k < radix; ++k) append_parts(roots_, unit_root(group * k, length));
    }
    length /= radix;
  }
}

template <class T>
void StockhamPasses<T>::operator()(FourierWork<T>& work, bool inverse) const {
  FourierPass<T> pass = {1, length_, 1, roots_.data()};
  for (const std::int64_t radix : radices_) {
    pass = {radix, pass.groups / radix, pass.stride * pass.radix, pass.roots};
    loops_->pass(pass, work.data, work.spare, inverse);
    pass.roots += 2 * (radix + pass.groups * (radix - 1));
    std::swap(work.data, work.spare);
  }
}

template <class T>
FourSteps<T>::FourSteps(std::int64_t length)
    : rows_(matrix_rows(length, loops_->wide.width)),
      columns_(length / rows_),
      down_(rows_),
      across_(columns_) {
  const std::int64_t width = loops_->wide.width;
  twiddles_.resize(whole_blocks(columns_, width) * rows_ * 2 * width);
  for (std::int64_t column = 0; column < columns_; ++column) {
    for (std::int64_t row = 0; row < rows_; ++row) {
      const std::complex<double> root = unit_root(row * column, length);
      T* const place = &twiddles_[(column / width * rows_ + row) * 2 * width + column % width];
      place[0] = static_cast<T>(root.real());
      place[width] = static_cast<T>(root.imag());
    }
  }
}

template <class T>
std::int64_t FourSteps<T>::lane_scratch() const {
  return 4 * columns_ * loops_->wide.width;
}

template <class T>
void FourSteps<T>::operator()(FourierWork<T>& work, bool inverse) const {
  const BlockLoops<T>& wide = loops_->wide;
  const auto for_each_block = [&](std::int64_t signals, const auto& body) {
    const auto task = [&](std::int64_t block, int worker) {
      T* const memory = work.lanes + worker * lane_scratch();
      body(block * wide.width, FourierWork<T>{memory, memory + lane_scratch() / 2});
    };
    const std::int64_t blocks = whole_blocks(signals, wide.width);
    if (work.is_shared) parallel_tasks(blocks, task);
    for (std::int64_t block = 0; !work.is_shared && block < blocks; ++block) task(block, 0);
  };
  const SignalLayout columns = {{1, rows_, columns_}, 2};
  for_each_block(columns_, [&](std::int64_t first, FourierWork<T> block) {
    wide.load(work.data, columns, first, block.data);
    down_(block, inverse);
    loops_->twist(block.data, twiddles_.data() + first * rows_ * 2, rows_, inverse);
    wide.store(block.data, columns, first, work.spare);
  });
  for_each_block(rows_, [&](std::int64_t first, FourierWork<T> block) {
    wide.load(work.spare, {{rows_, columns_, 1}, 2}, first, block.data);
    across_(block, inverse);
    wide.store(block.data, {{1, columns_, rows_}, 2}, first, work.data);
  });
}

template <class T>
std::int64_t ComplexTransform<T>::capacity(std::int64_t length) {
  std::int64_t rest = length;
  for (const std::int64_t radix : radices_of(length)) rest /= radix;
  return rest == 1 ? length : smooth_length(2 * length - 1);
}

template <class T>
ComplexTransform<T>::ComplexTransform(std::int64_t length, bool inverse, bool is_wide)
    : loops_(is_wide ? &fourier_loops<T>().wide : &fourier_loops<T>().single),
      length_(length),
      padded_(capacity(length)),
      inverse_(inverse) {
  if (is_wide) wide_.emplace(padded_);
  if (!is_wide) single_.emplace(padded_);
  if (padded_ == length) return;

  // Since 2 j k = j j + k k - (k - j) (k - j), the transform is chirp (conjugate(chirp) * chirp x).
  std::vector<std::complex<double>> filter(2 * padded_);
  for (std::int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
    const std::complex<double> root = unit_root(square, 2 * length);
    append_parts(chirp_, inverse ? std::conj(root) : root);
    filter[k] = filter[(padded_ - k) % padded_] = inverse ? root : std::conj(root);
  }
  const FourSteps<double> transform(padded_);
  std::vector<double> lanes(transform.lane_scratch());
  auto* const parts = reinterpret_cast<double*>(filter.data());
  FourierWork<double> work = {parts, parts + 2 * padded_, lanes.data()};
  transform(work, false);
  for (std::int64_t k = 0; k < padded_; ++k)
    append_parts(response_, filter[k] / static_cast<double>(padded_));
}

template <class T>
void ComplexTransform<T>::factored(FourierWork<T>& work, bool inverse) const {
  if (wide_) (*wide_)(work, inverse);
  if (single_) (*single_)(work, inverse);
}

template <class T>
void ComplexTransform<T>::operator()(FourierWork<T>& work) const {
  if (padded_ == length_) {
    factored(work, inverse_);
    return;
  }
  const std::int64_t point = 2 * loops_->width;
  loops_->multiply(work.data, chirp_.data(), length_);
  std::fill(work.data + length_ * point, work.data + padded_ * point, T{0});
  factored(work, false);
  loops_->multiply(work.data, response_.data(), padded_);
  factored(work, true);
  loops_->multiply(work.data, chirp_.data(), length_);
}

template class ComplexTransform<float>;
template class ComplexTransform<double>;

}  // namespace pullback::kernels
