// Fourier transforms against their defining sums, in each of the ways that the kernel takes.
#include <complex>
#include <numbers>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace fft_test {

using namespace pullback;
using namespace pullback::testing;
using Number = std::complex<double>;

// The largest error of y = fft(z) along axis 1, over the root mean square of z and of the length.
// Of a long signal it looks at some terms only.
double worst_error(const Tensor& z, const Tensor& y) {
  const std::int64_t n = z.shape()[1], inner = z.shape()[2], terms = y.shape()[1];
  const Numbers in = z.to_vector<double>(), out = y.to_vector<double>();
  std::vector<Number> roots;
  for (std::int64_t k = 0; k < n; ++k)
    roots.push_back(Number(std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n)));
  double worst = 0;
  for (std::int64_t signal = 0; signal < z.shape()[0] * inner; ++signal) {
    const std::int64_t outer = signal / inner, i = signal % inner;
    for (std::int64_t k = terms - 1; k >= 0; k -= 1 + terms / 7) {
      long double re = 0, im = 0;
      for (std::int64_t j = 0; j < n; ++j) {
        const double* const at = &in[2 * ((outer * n + j) * inner + i)];
        const Number term = Number(at[0], at[1]) * roots[j * k % n];
        re += term.real();
        im += term.imag();
      }
      const double* const at = &out[2 * ((outer * terms + k) * inner + i)];
      const auto error = static_cast<double>(std::hypot(at[0] - re, at[1] - im) / std::sqrt(n));
      if (!(error <= worst)) worst = error;
    }
  }
  return worst;
}

void check_transforms(std::int64_t outer, std::int64_t n, std::int64_t inner) {
  for (const DType dtype : {float32, float64}) {
    CAPTURE(outer, n, inner, dtype == float32);
    const double tolerance = dtype == float32 ? 2e-6 : 5e-15;
    Graph graph;
    const Var z = graph.constant(Sampler().floats({outer, n, inner, 2}).cast(dtype));
    const Var x = z[{ellipsis, 0}];
    const Var half = rfft(x, 1);
    const std::vector<Tensor> results =
        Interpreter(graph, {.optimize = false, .poison_memory = true})
            .run({fft(z, 1), stack({x, zeros_like(x)}, -1), half, max(abs(ifft(fft(z, 1), 1) - z)),
                  max(abs(irfft(half, {.axis = 1, .length = n}) - x))});
    CHECK(worst_error(z.value(), results[0]) < tolerance);
    CHECK(worst_error(results[1], results[2]) < tolerance);
    CHECK(results[3].item() < tolerance);
    CHECK(results[4].item() < tolerance);
  }
}

TEST_CASE("Fourier transforms of every radix and of large primes equal their defining sums") {
  for (const int n : {1, 2, 3, 4, 5, 7, 8, 16, 22, 61, 67, 128, 134, 315, 400, 1031, 4096})
    check_transforms(1, n, 1);
}

TEST_CASE("Fourier transforms of many signals along any axis equal their defining sums") {
  for (const int n : {2, 15, 67, 134, 160}) {
    check_transforms(19, n, 1);
    check_transforms(2, n, 19);
  }
  check_transforms(2, 4200, 2);
}

TEST_CASE("a Fourier transform has the same bits on any number of threads") {
  for (const Ints& shape : {Ints{1, 40000}, Ints{9, 16411}, Ints{300, 256}}) {
    Graph graph;
    const Var y = rfft(graph.constant(Sampler().floats(shape).cast(float32)));
    CHECK(Interpreter(graph, {.threads = 1}).run(y) == Interpreter(graph, {.threads = 3}).run(y));
  }
}

TEST_CASE("a Fourier transform cuts or fills its operand to the length, which may be symbolic") {
  Graph graph;
  const Var x = graph.input("x", float64, {"n"});
  const Feeds feeds = {{x, tensor({3}, {1, 2, 3}, float64)}};
  const Var half = rfft(x, {.length = 4});
  check_close(run(half, feeds), {3, 2}, {6, 0, -2, -2, 2, 0});
  check_close(run(rfft(x, {.length = 2}), feeds), {2, 2}, {3, 0, -1, 0});
  check_close(run(irfft(half), feeds), {4}, {1, 2, 3, 0});
  check_close(run(irfft(half, {.length = 2}), feeds), {2}, {2, 4});
  // A signal convolved with itself, and the gradient of that sum, which is sum(x) squared.
  const Var z = rfft(x, {.length = 2 * x.dim(0) - 1});
  const Var re = z[{ellipsis, 0}], im = z[{ellipsis, 1}];
  const Var y = irfft(stack({re * re - im * im, 2 * re * im}, -1), {.length = 2 * x.dim(0) - 1});
  check_close(run(y, feeds), {5}, {1, 4, 10, 12, 9});
  check_close(run(grad(y, x), feeds), {3}, {12, 12, 12});
}

}  // namespace fft_test
