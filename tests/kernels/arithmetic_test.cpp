#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/elementwise/vector_loops.hpp"
#include "kernels/guarded_run.hpp"

namespace pullback::kernels::memory_bound {
namespace {

// Every pair of special values. Their number is odd, so each value meets every lane; the lengths
// leave every tail.
template <class T, class Result = T, class Reference>
void check_pairs(const char* name, Loop loop, const Reference& reference) {
  INFO(name);
  std::vector<T> a;
  std::vector<T> b;
  std::vector<Result> expected;
  for (const T second : special_values<T>()) {
    for (const T first : special_values<T>()) {
      a.push_back(first);
      b.push_back(second);
      expected.push_back(reference(first, second));
    }
  }
  for (int tail = 0; tail < 16; ++tail) {
    const int reusable = sizeof(Result) == sizeof(T) ? tail % 2 : -1;
    require_same(run_loop<Result>(loop, {a, b}, std::ssize(a), reusable), expected);
    a.pop_back();
    b.pop_back();
    expected.pop_back();
  }
}

}  // namespace

TEST_CASE("arithmetic loops treat special values as NumPy does, in every lane") {
  for_each_float_and_target([]<class T>() {
    const ArithmeticLoops& loops = arithmetic_loops(dtype_of<T>);
    check_pairs<T>("add", loops.add, std::plus());
    check_pairs<T>("sub", loops.sub, std::minus());
    check_pairs<T>("mul", loops.mul, std::multiplies());
    check_pairs<T>("div", loops.div, std::divides());
    check_pairs<T>("max", loops.maximum, [](T a, T b) { return std::isnan(b) || b > a ? b : a; });
    check_pairs<T>("min", loops.minimum, [](T a, T b) { return std::isnan(b) || b < a ? b : a; });
    check_pairs<T>("relu'", loops.relu_backward, [](T dy, T x) { return x <= 0 ? 0 : dy; });
    check_pairs<T>("neg", loops.neg, [](T x, T) { return -x; });
    check_pairs<T>("abs", loops.abs, [](T x, T) { return std::abs(x); });
    check_pairs<T>("sign", loops.sign,
                   [](T x, T) { return std::isnan(x) ? x : static_cast<T>((x > 0) - (x < 0)); });
    check_pairs<T>("sqrt", loops.sqrt, [](T x, T) { return std::sqrt(x); });
    check_pairs<T>("floor", loops.floor, [](T x, T) { return std::floor(x); });
    check_pairs<T>("ceil", loops.ceil, [](T x, T) { return std::ceil(x); });
    check_pairs<T>("trunc", loops.trunc, [](T x, T) { return std::trunc(x); });
    check_pairs<T>("round", loops.round, [](T x, T) { return std::nearbyint(x); });
    check_pairs<T>("relu", loops.relu, [](T x, T) { return x <= 0 ? 0 : x; });
  });
}

TEST_CASE("comparison loops are false for NaN, except not_equal") {
  for_each_float_and_target([]<class T>() {
    const ArithmeticLoops& loops = arithmetic_loops(dtype_of<T>);
    check_pairs<T, std::uint8_t>("==", loops.equal, std::equal_to());
    check_pairs<T, std::uint8_t>("!=", loops.not_equal, std::not_equal_to());
    check_pairs<T, std::uint8_t>("<", loops.less, std::less());
    check_pairs<T, std::uint8_t>("<=", loops.less_equal, std::less_equal());
  });
}

TEST_CASE("the where loop selects, whatever the other operand holds") {
  for_each_float_and_target([]<class T>() {
    for (std::int64_t count = 0; count < 35; ++count) {
      const auto condition = uniform_values<std::uint8_t>(count, 0, 2);
      const std::vector<T> a = uniform_values<T>(count, -1, 1);
      const std::vector<T> b(count, NAN);
      std::vector<T> expected;
      for (std::int64_t i = 0; i < count; ++i) expected.push_back(condition[i] ? a[i] : b[i]);
      require_same(run_loop<T>(arithmetic_loops(dtype_of<T>).where, {condition, a, b}, count, 1),
                   expected);
    }
  });
}

TEST_CASE("cast loops saturate floats, wrap integers and round to halves") {
  const std::vector<float> x = {-1e9F, -1.9F, NAN, 0, 300};
  CHECK(run_loop<std::int8_t>(cast_loop(float32, int8), {x}, 5) ==
        std::vector<std::int8_t>{-128, -1, 0, 0, 127});
  CHECK(run_loop<std::uint8_t>(cast_loop(float32, boolean), {x}, 5) ==
        std::vector<std::uint8_t>{1, 1, 1, 0, 1});
  const std::vector<std::int64_t> n = {-1, 257, 2049};
  CHECK(run_loop<std::uint8_t>(cast_loop(int64, uint8), {n}, 3) ==
        std::vector<std::uint8_t>{255, 1, 1});
  CHECK(run_loop<std::uint16_t>(cast_loop(int64, float16), {n}, 3) ==
        std::vector<std::uint16_t>{0xbc00, 0x5c04, 0x6800});
}

TEST_CASE("vector loops refuse other dtypes") {
  CHECK_THROWS_WITH(arithmetic_loops(int32), mentions("int32"));
  CHECK_THROWS_WITH(math_loops(float16), mentions("float16"));
}

}  // namespace pullback::kernels::memory_bound
