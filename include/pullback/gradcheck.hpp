// Checks symbolic gradients against central differences, and an op against itself.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pullback/interpreter.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `gradcheck`.
struct GradcheckOptions {
  /// The variables to check for. By default, every floating-point input and parameter that is used.
  std::vector<Var> wrt = {};
  /// 2 also checks the gradient of the gradient, and so on.
  int order = 1;
  /// The difference step, relative to the magnitude of elements above 1.
  double step = 1e-6;
  /// An element passes if |symbolic - numerical| <= atol + rtol * |numerical|.
  double rtol = 1e-5;
  double atol = 1e-7;
  /// Larger tensors are checked on a random sample of this many elements.
  std::int64_t max_elements = 64;
  std::uint64_t seed = 0;
  int threads = 0;
};

/// The check of one variable at one order.
struct GradcheckResult {
  std::string variable;
  int order = 1;
  bool passed = true;
  std::int64_t checked = 0;
  /// Elements at a kink, a tie or a jump, where differences say nothing about the gradient.
  std::int64_t skipped = 0;
  /// The element that is furthest off, measured in its tolerance.
  Ints worst_index;
  double symbolic = 0;
  double numerical = 0;
};

/// The verdict, with one result for each variable and order.
struct GradcheckReport {
  bool passed = true;
  std::vector<GradcheckResult> results;
  /// After a failure: the op whose own gradient is wrong and its node, if one fails alone.
  std::string faulty_op;
  std::string faulty_node;
};

/// Checks the gradient of a random weighting of `outputs`, at the fed inputs and stored values, on
/// a float64 copy of their graph. The graph is not changed.
GradcheckReport gradcheck(const std::vector<Var>& outputs, const Feeds& feeds,
                          const GradcheckOptions& options = {});

/// A table of the results, and the verdict.
std::string to_string(const GradcheckReport& report);

/// Tests a registered op on its `samples`, as the built-in ones are tested. Each must give results
/// of the inferred types, and the same ones plain and optimised, from constants, by the op's
/// expansion, with symbolic shapes, saved and loaded, and in narrower floats; its gradients must
/// pass `gradcheck` to second order. Returns the first failure of each sample that has one.
std::vector<std::string> check_op(std::string_view name);

}  // namespace pullback
#pragma GCC visibility pop
