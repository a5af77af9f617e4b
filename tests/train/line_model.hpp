// A least-squares problem that is small enough to follow by hand.
#pragma once

#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

namespace pullback {

/// y = x w, with three examples.
struct LineModel {
  explicit LineModel(DType dtype = float64)
      : x(Tensor::from<double>({3, 2}, {1, 2, -1, 0.5, 0.25, -3}).cast(dtype)),
        target(Tensor::from<double>({3, 1}, {1, -2, 0.5}).cast(dtype)),
        w(graph.parameter("w", Tensor::from<double>({2, 1}, {0.5, -1}).cast(dtype))) {
    graph.set_outputs({matmul(graph.input("x", dtype, {"batch", 2}), w)});
  }
  Dataset data() const { return {{"x", x}, {"target", target}}; }

  Graph graph;
  Tensor x, target;
  Var w;
};

inline void check_values(Var stored, const std::vector<double>& expected, double tolerance) {
  INFO(stored.name());
  const std::vector<double> actual = stored.value().to_vector<double>();
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CHECK(actual[i] == Approx(expected[i]).epsilon(0).margin(tolerance));
  }
}

}  // namespace pullback
