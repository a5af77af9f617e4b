#include "kernels/pool/pool.hpp"

#include "kernels/kernel_trial.hpp"
#include "kernels/window_taps.hpp"

namespace pullback::testing::trial {
namespace {

using kernels::PoolShape;
using kernels::WindowAxis;

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

std::int64_t pool_size(const PoolShape& shape, std::int64_t WindowAxis::* extent) {
  return shape.batch * volume(shape.window, extent) * shape.channels;
}

/// Calls `body(tap, index in x, index in y)` for each tap, image and channel.
template <class Body>
void for_each_pool_tap(const PoolShape& shape, const Body& body) {
  const std::int64_t inputs = volume(shape.window, &WindowAxis::input);
  const std::int64_t outputs = volume(shape.window, &WindowAxis::output);
  for (const Tap& tap : all_taps(shape.window)) {
    for (std::int64_t n = 0; n < shape.batch; ++n) {
      for (std::int64_t c = 0; c < shape.channels; ++c) {
        body(tap, (n * inputs + tap.input) * shape.channels + c,
             (n * outputs + tap.output) * shape.channels + c);
      }
    }
  }
}

void check_max_pool(const PoolShape& shape) {
  CAPTURE(shape.batch, shape.channels, describe(shape.window));
  std::mt19937 random(5);
  // Few distinct values, so that most windows have ties.
  const double choices[] = {NAN, minus_infinity, minus_infinity, minus_infinity, -2, -2, -2, -1, -1,
                            3};
  Values x(pool_size(shape, &WindowAxis::input));
  for (double& value : x) value = choices[random() % std::size(choices)];
  const Values g = noise(std::ssize(x), random);
  const Values dy = noise(pool_size(shape, &WindowAxis::output), random);

  std::vector<std::int64_t> winners(dy.size(), -1);
  for_each_pool_tap(shape, [&](const Tap& tap, std::int64_t from, std::int64_t to) {
    std::int64_t& winner = winners[to];
    if (!tap.inside || (winner >= 0 && std::isnan(x[winner]))) return;
    if (winner < 0 || std::isnan(x[from]) || x[from] > x[winner]) winner = from;
  });
  Values y(dy.size(), minus_infinity);
  Values selected(dy.size());
  Values dx(x.size());
  for (std::size_t i = 0; i < winners.size(); ++i) {
    if (winners[i] < 0) continue;
    y[i] = x[winners[i]];
    selected[i] = g[winners[i]];
    dx[winners[i]] += dy[i];
  }
  expect([&](DType dtype) { return max_pool_kernel(dtype, shape); }, {x}, y, 0);
  expect([&](DType dtype) { return max_pool_select_kernel(dtype, shape); }, {g, x}, selected, 0);
  expect([&](DType dtype) { return max_pool_backward_kernel(dtype, shape); }, {dy, x}, dx,
         volume(shape.window, &WindowAxis::kernel));
}

void check_average_pool(const PoolShape& shape, bool count_padding) {
  CAPTURE(shape.batch, shape.channels, describe(shape.window), count_padding);
  std::mt19937 random(6);
  const Values x = noise(pool_size(shape, &WindowAxis::input), random);
  const Values dy = noise(pool_size(shape, &WindowAxis::output), random);
  Values counts(dy.size());
  for_each_pool_tap(shape, [&](const Tap& tap, std::int64_t /*from*/, std::int64_t to) {
    if (count_padding ? !tap.overhangs : tap.inside) ++counts[to];
  });
  Values y(dy.size());
  Values dx(x.size());
  for_each_pool_tap(shape, [&](const Tap& tap, std::int64_t from, std::int64_t to) {
    if (!tap.inside) return;
    y[to] += x[from] / counts[to];
    dx[from] += dy[to] / counts[to];
  });
  expect([&](DType dtype) { return average_pool_kernel(dtype, shape, count_padding); }, {x}, y, 1);
  expect([&](DType dtype) { return average_pool_backward_kernel(dtype, shape, count_padding); },
         {dy}, dx, volume(shape.window, &WindowAxis::kernel));
}

std::vector<PoolShape> pool_shapes() {
  const WindowAxis halving{.input = 28, .output = 14, .kernel = 2, .stride = 2};
  const WindowAxis overlapping{
      .input = 13, .output = 7, .kernel = 3, .stride = 2, .pad_before = 1, .pad_after = 1};
  const WindowAxis whole{.input = 17, .output = 1, .kernel = 17};
  std::vector<PoolShape> shapes = {
      {2, 35, {halving, halving}},
      {2, 83, {overlapping, overlapping}},
      {1, 9, {whole, whole}},
      {2, 9, {{.input = 5, .output = 2, .kernel = 2, .stride = 2}}},
      {2, 9, {{.input = 5, .output = 3, .kernel = 2, .stride = 2}}},
      {0, 3, {halving}},
      {2, 0, {overlapping}},
      {2, 3, {{.input = 2, .output = 0, .kernel = 3}}},
      {2, 3, {{.input = 0, .output = 1, .kernel = 2, .pad_before = 1, .pad_after = 1}}},
      {2, 3, {}}};
  std::mt19937 random(7);
  for (int i = 0; i < 60; ++i) {
    shapes.push_back({between(1, 2, random), between(1, 20, random), random_window(random)});
  }
  return shapes;
}

TEST_CASE("max pool, its gradient and its selection agree on the first NaN or maximum") {
  for (const PoolShape& shape : pool_shapes()) check_max_pool(shape);
}

TEST_CASE("average pool counts padding on request, and never the overhang") {
  for (const PoolShape& shape : pool_shapes()) {
    check_average_pool(shape, false);
    check_average_pool(shape, true);
  }
}

TEST_CASE("max pool's gradient adds up over overlapping windows") {
  const PoolShape shape{1, 1, {{.input = 4, .output = 3, .kernel = 2}}};
  expect([&](DType dtype) { return max_pool_backward_kernel(dtype, shape); },
         {{1, 1, 1}, {1, 3, 2, 0}}, {0, 2, 1, 0}, 0);
}

TEST_CASE("integer max pool ignores padding") {
  const PoolShape shape{
      1, 2, {{.input = 3, .output = 3, .kernel = 2, .stride = 2, .pad_before = 3}}};
  CHECK(output_of<std::int8_t>({max_pool_kernel(int8, shape)}, {{-5, -6, -1, 7, -3, 9}}, 6) ==
        std::vector<std::int8_t>{-128, -128, -5, -6, -1, 9});
}

}  // namespace
}  // namespace pullback::testing::trial
