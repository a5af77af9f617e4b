// Short ways to make tensors, run variables and compare the results.
#pragma once

#include <vector>

#include "gradcheck/check_op.hpp"
#include "pullback/interpreter.hpp"
#include "support/catch.hpp"

namespace pullback::testing {

using Numbers = std::vector<double>;

/// A tensor of any dtype from doubles.
Tensor tensor(const Ints& shape, const Numbers& values, DType dtype = float32);

/// Runs a variable of any graph, with poisoned memory. It checks that the optimised and the plain
/// plan agree.
Tensor run(Var output, const Feeds& feeds = {});

/// The elements that `run` gives.
Numbers numbers(Var output, const Feeds& feeds = {});

using op_check::difference;

/// Checks the shape and the elements.
void check_close(const Tensor& actual, const Ints& shape, const Numbers& expected,
                 double tolerance = 1e-6);

}  // namespace pullback::testing

template <>
struct Catch::StringMaker<pullback::Tensor> {
  static std::string convert(const pullback::Tensor& tensor) { return to_string(tensor); }
};
template <>
struct Catch::StringMaker<pullback::Dim> {
  static std::string convert(const pullback::Dim& dim) { return to_string(dim); }
};
template <>
struct Catch::StringMaker<pullback::Var> {
  static std::string convert(const pullback::Var& variable) {
    return variable.exists() ? variable.name() : "none";
  }
};
