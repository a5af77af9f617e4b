#include "autodiff/batching/unit_vectors.hpp"

#include <ranges>

#include "graph/data.hpp"
#include "graph/op_names.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::batching {
namespace {

// Whether the node is zero wherever its first input is, and keeps each element in its place.
bool scales_first_input(const Node& node) {
  return is_one_of(node, {op::reshape, op::sum_to, op::neg, op::mul, op::div, op::tanh_backward,
                          op::sigmoid_backward, op::relu_backward, op::gelu_backward,
                          op::silu_backward}) &&
         element_count(node.output().shape()) == element_count(node.input().shape());
}

class RowPicker {
 public:
  RowPicker(Var unit, Var position) : unit_(unit), position_(position) {}

  Results operator()(const Node& product) const {
    if (!product.is(op::matmul) || product.input(2).exists()) return {};
    for (const std::size_t side : {0U, 1U}) {
      const Var matrix = product.input(1 - side);
      if (matrix.rank() != 2) continue;
      const bool is_transposed = product.flag(side == 0 ? "transpose_b" : "transpose_a");
      const std::int64_t summed = (side == 0) == is_transposed ? 1 : 0;
      if (matrix.dim(summed) != element_count(unit_.shape())) continue;
      const std::optional<std::vector<Node>> steps = steps_from_unit(product.input(side));
      if (!steps) continue;
      const Var row = gather(summed == 0 ? matrix : transpose(matrix), position_);
      return {reshape(scaled(row, *steps), product.output().shape())};
    }
    return {};
  }

 private:
  // The nodes that have made x of the unit vector, last first, if they only scale it.
  std::optional<std::vector<Node>> steps_from_unit(Var x) const {
    constexpr std::size_t most_steps = 8;
    std::vector<Node> steps;
    for (; x != unit_; x = x.producer().input()) {
      if (steps.size() == most_steps || !scales_first_input(x.producer())) return {};
      steps.push_back(x.producer());
    }
    return steps;
  }

  // The steps on a vector of ones give the factors of all unit vectors at once.
  Var scaled(Var row, const std::vector<Node>& steps) const {
    if (std::ranges::all_of(
            steps, [](const Node& step) { return is_one_of(step, {op::reshape, op::sum_to}); }))
      return row;
    Var factors = ones_like(unit_);
    for (const Node& step : std::views::reverse(steps)) {
      Vars inputs(step.inputs().begin(), step.inputs().end());
      inputs[0] = factors;
      factors = ops::reapply(step, inputs)[0];
    }
    return row * gather(reshape(factors, {element_count(unit_.shape())}), position_);
  }

  Var unit_, position_;
};

}  // namespace

Vars along_unit_vector(Var space, Var position, const std::function<Vars(Var)>& derive) {
  const Var unit = reshape(
      one_hot(position, element_count(space.shape()), {.dtype = space.dtype()}), space.shape());
  const Override picking(Access::data(space.graph()).building.interceptor,
                         RowPicker(unit, position));
  return derive(unit);
}

}  // namespace pullback::batching
