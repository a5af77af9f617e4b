#include "kernels/fusion/broadcast.hpp"

#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "kernels/elementwise/vector_loops.hpp"
#include "kernels/guarded_run.hpp"

namespace pullback::kernels::memory_bound {
namespace {

using Extents = std::vector<std::int64_t>;

std::int64_t product_of(const Extents& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

template <class T>
std::vector<T> spread_naively(const std::vector<T>& values, const Extents& shape,
                              const Extents& output) {
  std::vector<T> spread(product_of(output));
  for (std::int64_t i = 0; i < std::ssize(spread); ++i) {
    std::int64_t at = 0;
    std::int64_t rest = i;
    std::int64_t stride = 1;
    for (std::size_t back = 1; back <= shape.size(); ++back) {
      const std::int64_t own = shape[shape.size() - back];
      at += rest % own * stride;
      rest /= output[output.size() - back];
      stride *= own;
    }
    spread[i] = values[at];
  }
  return spread;
}

// Tries each subset of the axes as those along which the operand repeats.
template <class T>
void check_every_broadcast(const Extents& output) {
  for (unsigned repeated = 0; repeated < 1U << output.size(); ++repeated) {
    Extents shape = output;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if ((repeated >> axis & 1) != 0) shape[axis] = 1;
    }
    CAPTURE(output, shape, sizeof(T));
    const std::vector<T> x = uniform_values<T>(product_of(shape), 0, std::numeric_limits<T>::max());
    const DenseOperand input{shape, sizeof(T)};
    const Kernel kernel =
        broadcast_kernel(cast_loop(dtype_of<T>, dtype_of<T>), {&input, 1}, {output, sizeof(T)});
    require_same(run_guarded<T>({kernel}, {x}, {product_of(output)})[0],
                 spread_naively(x, shape, output));
  }
}

}  // namespace

TEST_CASE("an operand broadcasts along any of its axes") {
  for (const Extents& output :
       {Extents{}, {1}, {0}, {3, 0, 2}, {7}, {3, 2, 1, 5, 2, 3}, {700, 3}, {2, 1024}, {3, 1025}}) {
    check_every_broadcast<std::uint8_t>(output);
    check_every_broadcast<std::uint16_t>(output);
    check_every_broadcast<float>(output);
    check_every_broadcast<double>(output);
  }
  for (const Extents& output : {Extents{11001, 3}, {3, 5, 2500}, {2, 67, 9, 31}, {35, 1023}}) {
    check_every_broadcast<double>(output);
  }
}

TEST_CASE("a broadcast kernel mixes ranks and element sizes, in place") {
  const Extents output = {5, 701, 11};
  const std::vector<DenseOperand> inputs = {{{701, 1}, 1}, {output, 4}, {{}, 4}};
  const auto condition = uniform_values<std::uint8_t>(701, 0, 2);
  const auto a = uniform_values<float>(product_of(output), -1, 1);
  const std::vector<float> b = {-7};
  const auto chosen = spread_naively(condition, inputs[0].shape, output);
  std::vector<float> expected;
  for (std::size_t i = 0; i < a.size(); ++i) {
    expected.push_back(chosen[i] ? a[i] : -7);
  }
  const ArithmeticLoops& loops = arithmetic_loops(float32);
  const Kernel kernel = broadcast_kernel(loops.where, inputs, {output, 4});
  require_same(run_guarded<float>({kernel}, {condition, a, b}, {std::ssize(a)}, 1)[0], expected);
}

TEST_CASE("a broadcast kernel refuses what it cannot run") {
  const Loop add = arithmetic_loops(float32).add;
  const std::vector<DenseOperand> five(5, {{2}, 4});
  CHECK_THROWS_WITH(broadcast_kernel(add, five, {{2}, 4}), mentions("up to 4 inputs, not 5"));
  const std::vector<DenseOperand> two(2, {{2}, 4});
  CHECK_THROWS_WITH(broadcast_kernel(add, two, {{3}, 4}), mentions("2 does not broadcast to 3"));
  CHECK_THROWS_WITH(broadcast_kernel(add, two, {{}, 4}), mentions("rank 1"));
}

}  // namespace pullback::kernels::memory_bound
