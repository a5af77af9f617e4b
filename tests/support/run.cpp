#include "support/run.hpp"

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

void check_close(const Tensor& actual, const Ints& shape, const Numbers& expected,
                 double tolerance) {
  CHECK_THAT(difference(actual, tensor(shape, expected, actual.dtype()), tolerance),
             Catch::Matchers::Equals(""));
}

}  // namespace pullback::testing
