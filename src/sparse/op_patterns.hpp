// How the sets of an op's results follow from those of its inputs. A rule may claim too much, but
// never too little: an op without one makes each result depend on all that it may.
#pragma once

#include "pullback/interpreter.hpp"
#include "sparse/facts.hpp"

namespace pullback::sparse {

/// Whether the op has a rule that is as exact as its expansion would be.
bool has_exact_rule(const Node& node);

/// The rule of one node whose shapes are numbers, with the plans that it needs again in a loop.
class OpPattern {
 public:
  OpPattern(IndexSets& all, const Node& node) : all_(all), node_(node) {}

  Facts operator()(const Facts& inputs);

 private:
  Ints shape(std::size_t input) const { return to_ints(node_.input(input).shape()); }
  Ints result_shape() const { return to_ints(node_.output().shape()); }

  Facts evaluated(const Facts& inputs);
  std::optional<Tensor> by_rule(const Facts& inputs);
  Tensor elementwise(const Facts& inputs) const;
  std::optional<Tensor> copied(const Facts& inputs);
  Tensor scattered(const Facts& inputs);
  Tensor cumulated(const Facts& inputs) const;
  Tensor matrix_product(const Facts& inputs) const;
  std::optional<Tensor> probed(const Facts& inputs);

  IndexSets& all_;
  Node node_;
  std::optional<Plan> on_values_, on_sets_;
};

}  // namespace pullback::sparse
