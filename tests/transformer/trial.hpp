// A graph with random feeds, and ways to compare its fused plan with the plain one.
#pragma once

#include <sstream>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

namespace pullback::testing {

using Tensors = std::vector<Tensor>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Trial {
  explicit Trial(DType floats = float32) : dtype(floats) {}

  /// An input that is fed this value. `declared` may give it symbols.
  Var fed(const Tensor& value, const Shape& declared = {}) {
    const Var x = graph.input("x" + std::to_string(values.size()), value.dtype(),
                              declared.empty() ? to_shape(value.shape()) : declared);
    values.emplace_back(x.name(), value);
    return x;
  }
  Var floats(const Ints& shape, const Shape& declared = {}) {
    return fed(make.floats(shape).cast(dtype), declared);
  }

  /// y, and the gradients of half its squares with respect to the inputs of these names.
  static std::vector<Var> with_gradients(Var y, const std::vector<Var>& xs) {
    std::vector<Var> own;
    for (const Var x : xs) own.push_back(y.graph()[x.name()]);
    std::vector<Var> all = grad(y, own, y);
    all.push_back(y);
    return all;
  }

  Feeds feeds_of(const Graph& model) const {
    Feeds feeds;
    for (const auto& [name, value] : values) feeds.push_back({model[name], value});
    return feeds;
  }

  Tensors run(const std::vector<Var>& outputs, InterpreterOptions options = {}) const {
    options.poison_memory = true;
    return Interpreter(outputs[0].graph(), options).run(outputs, feeds_of(outputs[0].graph()));
  }

  /// Compares the optimised plan of some variables, on each SIMD target, with the plain plan of
  /// others.
  void check_same(const std::vector<Var>& actual, const std::vector<Var>& expected) const {
    const Tensors wanted = run(expected, {.optimize = false});
    for_each_simd_target([&] {
      const Tensors got = run(actual);
      for (std::size_t i = 0; i < got.size(); ++i) {
        CAPTURE(i);
        CHECK_THAT(difference(got[i], wanted[i], dtype == float32 ? 1e-4 : 1e-11).substr(0, 200),
                   Catch::Matchers::Equals(""));
      }
    });
  }

  /// The ops of the kernel calls, with spaces between them.
  std::string calls(const std::vector<Var>& outputs) const {
    const Graph& model = outputs[0].graph();
    std::istringstream steps(
        Interpreter(model)
            .prepare(
                {.inputs = model.inputs(), .dims = bind_dims(feeds_of(model)), .outputs = outputs})
            .describe());
    std::string names;
    for (std::string line; std::getline(steps, line);)
      names += (names.empty() ? "" : " ") + line.substr(0, line.find('('));
    return names;
  }

  DType dtype;
  Graph graph;
  Sampler make;
  std::vector<std::pair<std::string, Tensor>> values;
};

/// What computes y, written in the ops of its expansion.
inline Var expanded(Var y) { return y.producer().op().expand(y.producer()).front(); }

}  // namespace pullback::testing
