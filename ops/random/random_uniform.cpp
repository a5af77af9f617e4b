#include <array>
#include <cmath>

#include "kernels/random/fractions.hpp"
#include "ops/kit/draws.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/random.hpp"

namespace pullback {

Var random_uniform(Graph& graph, const Shape& shape, const RandomUniformOptions& options) {
  return graph.apply("random_uniform", {options.key},
                     {{"shape", shape},
                      {"dtype", options.dtype},
                      {"low", options.low},
                      {"high", options.high},
                      {"stream", options.stream}})[0];
}

namespace ops::random_uniform_op {
namespace {

void check(const Node& op) {
  const double low = op.number("low");
  const double high = op.number("high");
  if (!(low <= high && std::isfinite(high - low))) {
    fail("low and high must be finite and in order, but are {} and {}.", low, high);
  }
}

template <class T>
constexpr int significant_bits = dtype_of<T> == bfloat16  ? 8
                                 : dtype_of<T> == float16 ? 11
                                 : dtype_of<T> == float32 ? 24
                                                          : 53;

std::array<std::uint64_t, 4> words_of(RandomBits bits) {
  constexpr std::uint64_t low_half = 0xFFFFFFFF;
  return {bits.first & low_half, bits.first >> 32, bits.second & low_half, bits.second >> 32};
}

// One call of the generator gives the leading 32 bits of four elements, and float64 makes a second
// for the rest. So every dtype draws the same number, cut to the bits that it holds.
template <class T>
std::array<double, 4> four_fractions(const Draws& draws, std::int64_t block) {
  constexpr int bits = significant_bits<T>;
  const auto leading = words_of(draws.at(block));
  const auto trailing = words_of(bits > 32 ? draws.at(block, 1) : RandomBits{});
  std::array<double, 4> fractions{};
  for (std::size_t i = 0; i < 4; ++i) {
    const auto numerator =
        static_cast<std::int64_t>((leading[i] << 32 | trailing[i]) >> (64 - bits));
    fractions[i] = static_cast<double>(numerator) / static_cast<double>(std::int64_t{1} << bits);
  }
  return fractions;
}

Kernel kernel(Binding& op) {
  return distribution_kernel(
      op, [low = op.number("low"), high = op.number("high"),
           fractions = kernels::uniform_fractions()]<class T>(
              const Draws& draws, T* y, std::int64_t begin, std::int64_t end) {
        if constexpr (std::is_same_v<T, float>) {
          if (low == 0 && high == 1) return fractions(draws.key(), begin, end - begin, y + begin);
        }
        const double excluded = convert<double>(convert<T>(high));
        for (std::int64_t i = begin; i < end;) {
          for (const double fraction : four_fractions<T>(draws, i / 4)) {
            const T value = convert<T>(low + (high - low) * fraction);
            // What rounds up to the open end wraps round to the other.
            if (i < end) y[i++] = convert<double>(value) < excluded ? value : convert<T>(low);
          }
        }
      });
}

Samples samples(Sampler& /*make*/) {
  return {{{}, {{"shape", Ints{3, 7}}, {"dtype", float64}, {"low", -1}, {"high", 1}}},
          {{}, {{"shape", Ints{2}}, {"low", 2}}, "finite and in order"}};
}

}  // namespace

OpDef define() {
  return distribution(
      {
          .name = "random_uniform",
          .summary = "Values that are uniform in [low, high).",
          .attrs = {{"low", AttrType::number, 0.0}, {"high", AttrType::number, 1.0}},
          .kernel = kernel,
          .samples = samples,
      },
      check);
}

}  // namespace ops::random_uniform_op
}  // namespace pullback
