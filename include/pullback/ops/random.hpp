// Random tensors. A draw is a pure function of a key, a stream and the element's position, so it is
// the same on any number of threads.
//
// The key is uint64[2]: a seed and a step. By default it is the graph's state "random/key", which
// starts from the graph's seed, and whose step advances with each run that draws. By default each
// node has a stream of its own.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `random_uniform`.
struct RandomUniformOptions {
  double low = 0;
  double high = 1;
  DType dtype = float32;
  Var key = {};
  std::optional<std::int64_t> stream = {};
};

/// Floating-point values, uniform in [low, high).
Var random_uniform(Graph& graph, const Shape& shape, const RandomUniformOptions& options = {});

/// Options of `random_normal` and `random_truncated_normal`.
struct RandomNormalOptions {
  double mean = 0;
  double std = 1;
  DType dtype = float32;
  Var key = {};
  std::optional<std::int64_t> stream = {};
};

/// Normally distributed values.
Var random_normal(Graph& graph, const Shape& shape, const RandomNormalOptions& options = {});
/// The same, but drawn again wherever they lie more than 2 std from the mean.
Var random_truncated_normal(Graph& graph, const Shape& shape,
                            const RandomNormalOptions& options = {});

/// Options of `random_exponential`.
struct RandomExponentialOptions {
  /// The reciprocal of the mean.
  double rate = 1;
  DType dtype = float32;
  Var key = {};
  std::optional<std::int64_t> stream = {};
};

/// Exponentially distributed values.
Var random_exponential(Graph& graph, const Shape& shape,
                       const RandomExponentialOptions& options = {});

/// Options of `random_bernoulli`.
struct RandomBernoulliOptions {
  Var key = {};
  std::optional<std::int64_t> stream = {};
};

/// A bool for each probability, true that often.
Var random_bernoulli(Var probabilities, const RandomBernoulliOptions& options = {});

/// Options of `random_categorical`.
struct RandomCategoricalOptions {
  std::int64_t samples = 1;
  Var key = {};
  std::optional<std::int64_t> stream = {};
};

/// From logits [..., classes], int64 [..., samples]: classes drawn from softmax(logits) with
/// replacement. A row with NaN, with infinity or with nothing but -infinity fails the run.
Var random_categorical(Var logits, const RandomCategoricalOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
