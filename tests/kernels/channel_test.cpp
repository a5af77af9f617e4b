#include "kernels/normalization/channel.hpp"

#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/elementwise/vector_loops.hpp"
#include "kernels/guarded_run.hpp"

namespace pullback::kernels::memory_bound {
namespace {

using Exact = std::vector<long double>;

// `term(element, channel)` for each element.
template <class Term>
Exact each_in_channel(AroundAxis shape, const Term& term) {
  Exact values(element_count(shape));
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = term(i, i / shape.inner % shape.extent);
  }
  return values;
}

template <class Term>
Exact channel_sums(AroundAxis shape, const Term& term) {
  Exact sums(shape.extent);
  for (std::int64_t i = 0; i < element_count(shape); ++i) {
    const std::int64_t c = i / shape.inner % shape.extent;
    sums[c] += term(i, c);
  }
  return sums;
}

template <class T>
std::vector<std::vector<T>> run_moments(const std::vector<T>& x, AroundAxis shape) {
  return run_guarded<T>(channel_moments_kernel(dtype_of<T>, shape), {x},
                        {shape.extent, shape.extent});
}

template <class T>
void check_moments(const std::vector<T>& x, AroundAxis shape) {
  const long double count = shape.outer * shape.inner;
  Exact mean = channel_sums(shape, [&](auto i, auto) { return x[i]; });
  for (long double& sum : mean) sum /= count;
  Exact variance =
      channel_sums(shape, [&](auto i, auto c) { return (x[i] - mean[c]) * (x[i] - mean[c]); });
  for (long double& sum : variance) sum /= count;
  testing::for_each_simd_target([&] {
    const auto moments = run_moments(x, shape);
    // Deviations are what is summed, so a mean smaller than they are inherits their rounding.
    for (std::int64_t c = 0; c < shape.extent; ++c) {
      require_near<T>({moments[0][c]}, {mean[c]}, 2, std::sqrt(variance[c]));
    }
    require_near(moments[1], variance, 16);
  });
}

}  // namespace

TEST_CASE("channel affine maps agree with a plain loop, epilogue included") {
  for_each_float_and_shape([]<class T>(AroundAxis shape) {
    const std::int64_t count = element_count(shape);
    const auto x = uniform_values<T>(count, 999, 1001);
    const auto center = uniform_values<T>(shape.extent, 999, 1001, 2);
    const auto scale = uniform_values<T>(shape.extent, -1, 1, 3);
    const auto bias = uniform_values<T>(shape.extent, -1, 1, 4);
    const Exact plain =
        each_in_channel(shape, [&](auto i, auto c) { return 1.0L * scale[c] * x[i] + bias[c]; });
    const Exact negated = each_in_channel(
        shape, [&](auto i, auto c) { return -(1.0L * scale[c] * (x[i] - center[c]) + bias[c]); });
    testing::for_each_simd_target([&] {
      const Kernel affine = affine_channel_kernel(dtype_of<T>, shape, {});
      const Kernel centered =
          centered_affine_kernel(dtype_of<T>, shape, Epilogue([](void* values, std::int64_t count) {
                                   arithmetic_loops(dtype_of<T>).neg(&values, values, count);
                                 }));
      require_near(run_guarded<T>({affine}, {x, scale, bias}, {count}, 0)[0], plain, 2, 1);
      require_near(run_guarded<T>({centered}, {x, center, scale, bias}, {count}, 0)[0], negated, 2,
                   1);
    });
  });
}

TEST_CASE("channel moments are accurate far from zero") {
  for_each_float_and_shape([]<class T>(AroundAxis shape) {
    check_moments(uniform_values<T>(element_count(shape), 9999, 10001), shape);
  });
}

TEST_CASE("channel moments are accurate when the first rows are unlike the rest") {
  for_each_float([]<class T>() {
    for (const std::int64_t unlike : {1, 1000}) {
      std::vector<T> x = uniform_values<T>(8000 * 9, 0, 1);
      for (std::int64_t i = 0; i < unlike * 9; ++i) x[i] += 10000;
      check_moments(x, {8000, 9, 1});
    }
  });
}

TEST_CASE("channel moments of three near values, of a constant and of an infinity") {
  testing::for_each_simd_target([] {
    const std::vector<float> rows = {10000, 0.1F, INFINITY, 10001, 0.1F, 1, 10002, 0.1F, 1};
    const std::vector<float> runs = {10000, 10001, 10002, 0.1F, 0.1F, 0.1F, INFINITY, 1, 1};
    for (const auto& moments : {run_moments(rows, {3, 3, 1}), run_moments(runs, {1, 3, 3})}) {
      require_same(moments[0], {10001, 0.1F, INFINITY});
      require_same(moments[1], {2.0F / 3, 0, NAN});
    }
  });
}

TEST_CASE("the batch norm gradient agrees with its formula") {
  for_each_float_and_shape([]<class T>(AroundAxis shape) {
    constexpr double epsilon = 0.01;
    const std::int64_t count = element_count(shape);
    const long double n = shape.outer * shape.inner;
    const auto dy = uniform_values<T>(count, -0.5, 1);
    const auto x = uniform_values<T>(count, 999, 1001, 2);
    const auto scale = uniform_values<T>(shape.extent, -1, 1, 3);
    const auto moments = run_moments(x, shape);
    const auto deviation = [&](auto c) { return std::sqrt(0.0L + moments[1][c] + epsilon); };
    const Exact normal = each_in_channel(
        shape, [&](auto i, auto c) { return (x[i] - moments[0][c]) / deviation(c); });
    const Exact dbias = channel_sums(shape, [&](auto i, auto) { return dy[i]; });
    const Exact dscale = channel_sums(shape, [&](auto i, auto) { return dy[i] * normal[i]; });
    const Exact dx = each_in_channel(shape, [&](auto i, auto c) {
      return scale[c] / deviation(c) * (dy[i] - dbias[c] / n - normal[i] * dscale[c] / n);
    });
    std::vector<T> deviations = moments[1];
    for (T& each : deviations) each = static_cast<T>(std::sqrt(each + epsilon));
    testing::for_each_simd_target([&] {
      const auto gradients = run_guarded<T>(batch_norm_backward_kernel(dtype_of<T>, shape),
                                            {dy, x, scale, moments[0], deviations},
                                            {count, shape.extent, shape.extent}, 0);
      require_near(gradients[0], dx, 2, 1 / std::sqrt(epsilon));
      require_near(gradients[1], dscale, 2, n);
      require_near(gradients[2], dbias, 2, n);
    });
  });
}

}  // namespace pullback::kernels::memory_bound
