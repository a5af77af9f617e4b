#include "kernels/fft/fft.hpp"

#include <algorithm>
#include <memory>

#include "core/dispatch.hpp"
#include "kernels/fft/complex_transform.hpp"
#include "kernels/tiling/offsets.hpp"

namespace pullback::kernels {
namespace {

// Takes signals a block at a time: loads it, transforms it and stores it.
template <class T>
class FourierPlan {
 public:
  FourierPlan(const Fourier& job, int threads)
      : job_(job),
        length_(job.shape.extent),
        is_packed_(job.is_real && length_ % 2 == 0),
        points_(is_packed_ ? length_ / 2 : length_),
        signal_{job.shape, job.is_real ? 1 : 2, job.is_real && !is_packed_ ? 2 : 1},
        spectrum_{{job.shape.outer, job.is_real ? length_ / 2 + 1 : length_, job.shape.inner}, 2},
        capacity_(checked_capacity()),
        block_(fills_lanes() ? loops_.wide : loops_.single),
        transform_(points_, job.is_inverse, &block_ == &loops_.wide),
        blocks_((signal_.count() + block_.width - 1) / block_.width),
        shares_signals_(&block_ == &loops_.single && capacity_ >= 1 << 14 && blocks_ / 4 < threads),
        threads_(threads) {
    for (std::int64_t k = 0; is_packed_ && k <= points_ / 2; ++k) {
      const std::complex<double> root = unit_root(k, length_);
      roots_.push_back(static_cast<T>(root.imag()));
      roots_.push_back(static_cast<T>(job.is_inverse ? root.real() : -root.real()));
    }
  }

  std::size_t scratch_bytes() const {
    const std::int64_t workers = tasks() > 1 ? threads_ : 1;
    return sizeof(T) * (shares_signals_ ? 2 * block_size() + threads_ * transform_.lane_scratch()
                                        : workers * worker_size());
  }

  void operator()(const Buffers& buffers) const {
    const auto task = [&](std::int64_t index, int worker) {
      T* const memory = reinterpret_cast<T*>(buffers.scratch) + worker * worker_size();
      for (std::int64_t i = index * grain(); i < std::min(blocks_, (index + 1) * grain()); ++i) {
        run_block(buffers, i * block_.width,
                  {memory, memory + block_size(), memory + 2 * block_size(), shares_signals_});
      }
    };
    if (tasks() == 1) task(0, 0);
    if (tasks() > 1) parallel_tasks(tasks(), task);
  }

 private:
  // One point more holds the last term of a real signal's spectrum.
  std::int64_t checked_capacity() const {
    constexpr std::size_t point_bytes = 4 * sizeof(double);
    check_table(points_, point_bytes);
    const std::int64_t capacity = ComplexTransform<T>::capacity(points_);
    check_table(capacity, point_bytes);
    return capacity + 1;
  }

  // A signal for each lane, unless they are too few, or too long to stay in the cache together.
  bool fills_lanes() const {
    const std::int64_t width = loops_.wide.width;
    if (capacity_ <= 4 * width) return true;
    return 2 * signal_.count() > width && (capacity_ <= 2049 || job_.shape.inner >= width);
  }

  std::int64_t block_size() const { return (2 * capacity_ * block_.width + 15) / 16 * 16; }
  std::int64_t worker_size() const { return 2 * block_size() + transform_.lane_scratch(); }
  std::int64_t grain() const {
    return shares_signals_ ? blocks_ : std::max<std::int64_t>(1, (1 << 15) / block_size());
  }
  std::int64_t tasks() const { return (blocks_ + grain() - 1) / grain(); }

  void run_block(const Buffers& buffers, std::int64_t first, FourierWork<T> work) const {
    const std::int64_t width = block_.width;
    const auto scale = static_cast<T>(job_.scale);
    block_.load(buffers.input<T>(), job_.is_inverse ? spectrum_ : signal_, first, work.data);
    if (job_.is_real && job_.is_inverse) restore_symmetry(work.data);
    if (is_packed_ && job_.is_inverse) block_.untangle(work.data, roots_.data(), points_, scale);
    transform_(work);
    if (is_packed_ && !job_.is_inverse) {
      std::copy_n(work.data, 2 * width, work.data + 2 * width * points_);
      block_.untangle(work.data, roots_.data(), points_, scale / 2);
    }
    if (job_.is_real && !job_.is_inverse) clear_imaginary_ends(work.data);
    if (!is_packed_ && scale != 1) loops_.scale(work.data, 2 * width * points_, scale);
    block_.store(work.data, job_.is_inverse ? signal_ : spectrum_, first, buffers.output<T>());
  }

  // The terms that are their own mirror images are real.
  void clear_imaginary_ends(T* block) const {
    std::fill_n(block + block_.width, block_.width, T{0});
    if (is_packed_) std::fill_n(block + (2 * points_ + 1) * block_.width, block_.width, T{0});
  }

  void restore_symmetry(T* block) const {
    clear_imaginary_ends(block);
    const std::int64_t width = block_.width;
    for (std::int64_t k = 1; !is_packed_ && k <= length_ / 2; ++k) {
      const T* const term = block + 2 * width * k;
      T* const image = block + 2 * width * (length_ - k);
      for (std::int64_t lane = 0; lane < width; ++lane) {
        image[lane] = term[lane];
        image[width + lane] = -term[width + lane];
      }
    }
  }

  const FourierLoops<T>& loops_ = fourier_loops<T>();
  Fourier job_;
  std::int64_t length_;
  // A real signal of even length is taken as a complex one of half as many points.
  bool is_packed_;
  std::int64_t points_;
  SignalLayout signal_, spectrum_;
  std::int64_t capacity_;
  const BlockLoops<T>& block_;
  ComplexTransform<T> transform_;
  std::int64_t blocks_;
  // Whether threads share each signal, rather than take different ones. The bits are the same.
  bool shares_signals_;
  std::int64_t threads_;
  std::vector<T> roots_;
};

}  // namespace

ScratchKernel fourier_kernel(DType dtype, const Fourier& transform, int threads) {
  return dispatch_floating(dtype, [&]<class T>() -> ScratchKernel {
    const auto plan = std::make_shared<const FourierPlan<T>>(transform, threads);
    return {[plan](const Buffers& buffers) { (*plan)(buffers); }, plan->scratch_bytes()};
  });
}

}  // namespace pullback::kernels
