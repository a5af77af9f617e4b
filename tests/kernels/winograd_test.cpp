#include "kernels/winograd/winograd.hpp"

#include "kernels/conv_terms.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/kernel_trial.hpp"
#include "kernels/winograd/product.hpp"

namespace pullback::testing::trial::winograd_tests {
namespace {

using namespace kernels;
using namespace kernels::winograd;

constexpr double infinity = std::numeric_limits<double>::infinity();

WindowAxis padded(std::int64_t input, std::int64_t before, std::int64_t after) {
  return {.input = input,
          .output = input + before + after - 2,
          .kernel = 3,
          .pad_before = before,
          .pad_after = after};
}

ConvShape random_shape(std::mt19937& random) {
  const auto axis = [&] {
    const std::int64_t before = between(0, 3, random), after = between(0, 3, random);
    return padded(between(std::max<std::int64_t>(1, 3 - before - after), 9, random), before, after);
  };
  return {
      between(1, 2, random), between(1, 36, random), between(1, 36, random), 1, {axis(), axis()}};
}

/// A kernel with small blocks, shared and divided in any of the ways that the estimate may choose.
ScratchKernel randomly_blocked(Pass pass, const ConvShape& conv, std::mt19937& random) {
  const kernels::winograd::Operands operands = operands_of(pass, conv);
  const ProductShape shape = operands.shape();
  const auto cut = [&](std::int64_t extent, std::int64_t most) {
    return partition(extent, between(most / 4, most, random));
  };
  Blocking blocking{cut(shape.rows, 24),
                    pass == Pass::packed_forward
                        ? partition(shape.columns, operands.right.channels, operands.right.channels)
                        : cut(shape.columns, 48),
                    cut(shape.depth, 32), random() % 2 == 0, random() % 2 == 0};
  const std::int64_t cells = blocking.rows.parts * blocking.columns.parts;
  const std::int64_t unit = random() % 2 == 0 ? blocking.columns.parts : 1;
  const std::int64_t depths = blocking.depth.parts;
  blocking.cells = {cells, unit, between(1, cells / unit, random)};
  blocking.sums = {depths, 1, pass == Pass::weight_gradient ? between(1, depths, random) : 1};
  return product_kernel(operands, blocking, most_threads, double_and_increment(float32));
}

Values in_panels(const ConvValues& conv) {
  const TileRoutines<float> tiles = tile_routines<float>();
  const std::int64_t depth = 9 * conv.channels;
  const std::vector<float> w(conv.w.begin(), conv.w.end());
  std::vector<float> packed(tiles.packed_size(depth, conv.filters));
  tiles.pack({w.data(), 1, depth}, depth, conv.filters, packed.data());
  return {packed.begin(), packed.end()};
}

/// `plan(pass)` must have the epilogue `double_and_increment`.
template <class Plan>
void check_passes(const ConvValues& conv, const Plan& plan) {
  const ConvShape& shape = conv.shape;
  CAPTURE(shape.batch, shape.input_channels, shape.output_channels, describe(shape.window));
  const auto check = [&](Pass pass, const std::vector<Values>& inputs, const Values& expected,
                         std::int64_t terms) {
    CAPTURE(pass);
    std::vector<std::vector<float>> floats;
    for (const Values& input : inputs) floats.emplace_back(input.begin(), input.end());
    const std::vector<float> actual = output_of(plan(pass), floats, expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto wanted = static_cast<float>(expected[i]);
      const bool same =
          std::isfinite(wanted)
              ? std::abs(actual[i] - wanted) <= 2e-5 * std::sqrt(terms) + 1e-6 * std::abs(wanted)
              : actual[i] == wanted || (std::isnan(actual[i]) && std::isnan(wanted));
      if (!same) FAIL("element " << i << " is " << actual[i] << ", not " << wanted);
    }
  };
  const auto finished = [](Values values) {
    for (double& value : values) value = 2 * value + 1;
    return values;
  };
  for_each_simd_target([&] {
    check(Pass::forward, {conv.x, conv.w, conv.bias}, conv.finished_y(), 9 * conv.channels);
    check(Pass::packed_forward, {conv.x, in_panels(conv), conv.bias}, conv.finished_y(),
          9 * conv.channels);
    check(Pass::input_gradient, {conv.dy, conv.w}, finished(conv.dx), 9 * conv.filters);
    check(Pass::weight_gradient, {conv.dy, conv.x}, finished(conv.dw), shape.batch * conv.outputs);
  });
}

void check_chosen_blocking(const ConvValues& conv) {
  check_passes(conv, [&](Pass pass) {
    return kernel(pass, conv.shape, most_threads, double_and_increment(float32));
  });
}

TEST_CASE("Winograd passes are right for any padding, extents, channels and blocking") {
  std::mt19937 random(5);
  for (int i = 0; i < 30; ++i) {
    const ConvValues conv(random_shape(random));
    check_passes(conv, [&](Pass pass) { return randomly_blocked(pass, conv.shape, random); });
  }
}

TEST_CASE("Winograd passes are right with the blocking that the estimate chooses") {
  check_chosen_blocking(ConvValues({3, 17, 9, 1, {padded(30, 1, 1), padded(21, 1, 1)}}));
  check_chosen_blocking(ConvValues({1, 530, 20, 1, {padded(3, 1, 1), padded(5, 0, 1)}}));
  check_chosen_blocking(ConvValues({1, 1, 1, 1, {padded(1, 1, 1), padded(3, 0, 0)}}));
}

TEST_CASE("Winograd passes keep NaN and infinity to the results that have them as terms") {
  std::mt19937 random(6);
  for (const auto operand : {&ConvValues::x, &ConvValues::w, &ConvValues::dy}) {
    // Without padding, which the reference does not multiply.
    ConvValues conv({2, 11, 19, 1, {padded(9, 0, 0), padded(10, 0, 0)}});
    Values& values = conv.*operand;
    for (const double odd : {infinity, infinity, -infinity, std::nan("")}) {
      values[random() % values.size()] = odd;
    }
    conv.sum_terms();
    check_passes(conv, [&](Pass pass) { return randomly_blocked(pass, conv.shape, random); });
  }
}

TEST_CASE("Winograd passes give finite results where only a transform overflows") {
  ConvValues conv({1, 3, 2, 1, {padded(6, 1, 1), padded(6, 1, 1)}});
  for (double& value : conv.x) value = std::copysign(0x1.fp127, value);
  for (Values* values : {&conv.w, &conv.dy}) {
    for (double& value : *values) value *= 0x1p-100;
  }
  conv.sum_terms();
  check_chosen_blocking(conv);
}

TEST_CASE("Winograd is chosen for wide 3x3 layers and for nothing that it cannot compute") {
  const ConvShape wide{16, 128, 128, 1, {padded(16, 1, 1), padded(16, 1, 1)}};
  const auto changed = [&](const auto& change) {
    ConvShape shape = wide;
    change(shape);
    return shape;
  };
  for (const Pass pass : {Pass::forward, Pass::input_gradient, Pass::weight_gradient}) {
    CHECK(pays(pass, wide));
    CHECK(!pays(pass, changed([](ConvShape& s) { s.input_channels = 1; })));
    CHECK(
        !pays(pass, changed([](ConvShape& s) { s.window = {padded(1, 1, 1), padded(1, 1, 1)}; })));
    CHECK(!pays(pass, changed([](ConvShape& s) { s.batch = 0; })));
    CHECK(!pays(pass, changed([](ConvShape& s) { s.groups = 2; })));
    CHECK(!pays(pass, changed([](ConvShape& s) { s.window.pop_back(); })));
    CHECK(!pays(pass, changed([](ConvShape& s) { s.window[1].kernel = 2; })));
    CHECK(!pays(pass, changed([](ConvShape& s) { s.window[1].stride = 2; })));
    CHECK(!pays(pass, changed([](ConvShape& s) { s.window[0].dilation = 2; })));
  }
}

TEST_CASE("Winograd's scratch does not grow with the batch or the channels") {
  const ConvShape large{512, 1024, 1024, 1, {padded(56, 1, 1), padded(56, 1, 1)}};
  for (const Pass pass : {Pass::forward, Pass::input_gradient, Pass::weight_gradient}) {
    CHECK(kernel(pass, large, 2).scratch_bytes < 12'000'000);
  }
}

}  // namespace
}  // namespace pullback::testing::trial::winograd_tests
