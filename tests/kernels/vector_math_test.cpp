#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>
#include <vector>

#include "kernels/elementwise/vector_loops.hpp"
#include "kernels/guarded_run.hpp"

namespace pullback::kernels::memory_bound {
namespace {

struct MathCase {
  const char* name;
  Loop MathLoops::* loop;
  long double (*exact)(long double);
  double most_ulps;
};

const MathCase math_cases[] = {
    {"exp", &MathLoops::exp, std::exp, 1.5},
    {"expm1", &MathLoops::expm1, std::expm1, 2.5},
    {"log", &MathLoops::log, std::log, 1.5},
    {"log1p", &MathLoops::log1p, std::log1p, 1.5},
    {"tanh", &MathLoops::tanh, std::tanh, 3},
    {"sigmoid", &MathLoops::sigmoid, [](long double x) { return 1 / (1 + std::exp(-x)); }, 3},
    {"erf", &MathLoops::erf, std::erf, 1.5},
    {"sin", &MathLoops::sin, std::sin, 2.5},
    {"cos", &MathLoops::cos, std::cos, 2.5},
    {"tan", &MathLoops::tan, std::tan, 4},
    {"asin", &MathLoops::asin, std::asin, 3.5},
    {"acos", &MathLoops::acos, std::acos, 3.5},
    {"atan", &MathLoops::atan, std::atan, 3},
    {"sinh", &MathLoops::sinh, std::sinh, 3},
    {"cosh", &MathLoops::cosh, std::cosh, 2},
};

// Bit patterns from the whole range, the ranges where the functions bend, and the hard places.
template <class T>
std::vector<T> math_arguments(std::int64_t samples) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using Limits = std::numeric_limits<T>;
  std::vector<T> x = special_values<T>();
  for (std::int64_t i = 0; i < 4 * samples; ++i) {
    x.push_back(std::bit_cast<T>(static_cast<Bits>(i * 0x9e3779b97f4a7c15U)));
  }
  for (const double reach : {0.01, 1.0, 5.0, 110.0, 750.0, 7e3, 2e6}) {
    const std::vector<T> values = uniform_values<T>(samples, -reach, reach);
    x.insert(x.end(), values.begin(), values.end());
  }
  std::vector<T> edges = {1, -1, std::log(Limits::max()), std::log(Limits::min()),
                          std::log(Limits::denorm_min())};
  for (std::int64_t n = 1; n < 3'000'000; n += 1 + n / 200) {
    edges.push_back(static_cast<T>(n * std::numbers::pi_v<long double> / 2));
  }
  for (const T edge : edges) {
    x.insert(x.end(),
             {std::nextafter(edge, -Limits::max()), edge, std::nextafter(edge, Limits::max())});
  }
  return x;
}

// NaN, infinities and exact zeros have to match, sign and all.
template <class T>
double error_in_ulps(T actual, long double exact) {
  using Limits = std::numeric_limits<T>;
  const T rounded = static_cast<T>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(actual) || exact == 0) {
    return same_value(actual, rounded) ? 0 : INFINITY;
  }
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent));
}

// Returns the largest error on any target.
template <class T>
double check_ulps(const MathCase& function, std::int64_t samples) {
  const std::vector<T> x = math_arguments<T>(samples);
  std::vector<long double> exact(x.size());
  std::ranges::transform(x, exact.begin(), function.exact);
  double overall = 0;
  testing::for_each_simd_target([&] {
    const auto y = run_loop<T>(math_loops(dtype_of<T>).*function.loop, {x}, std::ssize(x), 0);
    double worst = 0;
    T argument = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double error = error_in_ulps(y[i], exact[i]);
      if (error <= worst) continue;
      worst = error;
      argument = x[i];
    }
    INFO(function.name << " of the " << to_string(dtype_of<T>) << " " << argument);
    CHECK(worst <= function.most_ulps);
    overall = std::max(overall, worst);
  });
  return overall;
}

}  // namespace

TEST_CASE("vector math is within a few ULP over the whole range") {
  for (const MathCase& function : math_cases) {
    check_ulps<float>(function, 2000);
    check_ulps<double>(function, 2000);
  }
}

TEST_CASE("vector atan2 is within 3 ULP in every quadrant, and right at zeros and infinities") {
  for_each_float_and_target([]<class T>() {
    std::vector<T> y = math_arguments<T>(500);
    std::vector<T> x(y.begin() + 1, y.end());
    x.push_back(1);
    for (const T rise : special_values<T>()) {
      for (const T run : special_values<T>()) {
        y.push_back(rise);
        x.push_back(run);
      }
    }
    std::vector<long double> exact;
    for (std::size_t i = 0; i < x.size(); ++i)
      exact.push_back(std::atan2(static_cast<long double>(y[i]), x[i]));
    require_each(run_loop<T>(math_loops(dtype_of<T>).atan2, {y, x}, std::ssize(x)), exact,
                 [](T actual, long double angle) { return error_in_ulps(actual, angle) <= 3; });
  });
}

TEST_CASE("vector math keeps its bounds on a dense sample", "[.ulp]") {
  for (const MathCase& function : math_cases) {
    const double narrow = check_ulps<float>(function, 100'000);
    const double wide = check_ulps<double>(function, 100'000);
    WARN(function.name << ": float32 " << narrow << ", float64 " << wide);
  }
}

TEST_CASE("vector math gives an element the same result in every lane and in the tail") {
  for_each_float_and_target([]<class T>() {
    for (const MathCase& function : math_cases) {
      INFO(function.name);
      const Loop loop = math_loops(dtype_of<T>).*function.loop;
      std::vector<T> x = special_values<T>();
      std::vector<T> expected = run_loop<T>(loop, {x}, std::ssize(x));
      while (!x.empty()) {
        x.erase(x.begin());
        expected.erase(expected.begin());
        require_same(run_loop<T>(loop, {x}, std::ssize(x)), expected);
      }
    }
  });
}

}  // namespace pullback::kernels::memory_bound
