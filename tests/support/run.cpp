#include "support/run.hpp"

#include <cmath>

#include "core/format.hpp"

namespace pullback::testing {

Tensor tensor(const Ints& shape, const Numbers& values, DType dtype) {
  return Tensor::from<double>(shape, values).cast(dtype);
}

Tensor run(Var output, const Feeds& feeds) {
  // On a copy, so that state advances once.
  const Graph copy = output.graph().clone();
  Feeds copied;
  for (const auto& [input, value] : feeds) copied.push_back({copy[input.name()], value});
  Tensor result = Interpreter(output.graph(), {.poison_memory = true}).run(output, feeds);
  const Tensor plain = Interpreter(copy, {.optimize = false, .poison_memory = true})
                           .run(copy[output.name()], copied);
  const DType dtype = output.dtype();
  const double tolerance = dtype == float64     ? 1e-10
                           : dtype == float32   ? 1e-5
                           : is_floating(dtype) ? 1e-2
                                                : 0;
  CHECK_THAT(difference(result, plain, tolerance), Catch::Matchers::Equals(""));
  return result;
}

Numbers numbers(Var output, const Feeds& feeds) { return run(output, feeds).to_vector<double>(); }

std::string difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual == expected) return "";
  std::string both = fmt::format("got {}, expected {}", to_string(actual), to_string(expected));
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape() ||
      !is_floating(actual.dtype()))
    return both;
  const Numbers got = actual.to_vector<double>();
  const Numbers wanted = expected.to_vector<double>();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    if (std::isfinite(wanted[i]) &&
        std::abs(got[i] - wanted[i]) <= tolerance * (1 + std::abs(wanted[i])))
      continue;
    return fmt::format("element {} is {}, not {}: {}", i, got[i], wanted[i], both);
  }
  return "";
}

void check_close(const Tensor& actual, const Ints& shape, const Numbers& expected,
                 double tolerance) {
  CHECK_THAT(difference(actual, tensor(shape, expected, actual.dtype()), tolerance),
             Catch::Matchers::Equals(""));
}

}  // namespace pullback::testing
