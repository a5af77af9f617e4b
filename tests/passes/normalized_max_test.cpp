#include <cmath>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

struct NormalizedBlock {
  // Channels last.
  Ints shape;
  bool relu = false;
  std::int64_t groups = 1;
  Ints window = {};
  bool share_ties = false;
  Ints strides = {};
};

// A batch norm in training and the block's ops, with y, dx, dscale and dbias as outputs.
Graph block_graph(const NormalizedBlock& block) {
  Graph graph;
  Sampler make;
  const Var x = graph.input("x", float32, to_shape(block.shape));
  const auto vector = [&](std::string_view name, const Numbers& cycle) {
    Numbers values(block.shape.back());
    for (std::size_t c = 0; c < values.size(); ++c) values[c] = cycle[c / 4 % cycle.size()];
    return graph.parameter(name, tensor({block.shape.back()}, values));
  };
  // A scale of zero ties all channels of a group and all pixels of a window.
  const Var scale = vector("scale", {0.75, 0, -1.5});
  const Var bias = vector("bias", {-0.25, 0.5, 0.125, 0});
  Var y = batch_norm_training(x, scale, bias, bias, bias, {.layout = Layout::NHWC}).y;
  if (block.relu) y = relu(y);
  if (block.groups > 1) {
    y = apply_op("maxout", {y},
                 {{"groups", block.groups}, {"axis", -1}, {"share_ties", block.share_ties}});
  }
  if (!block.window.empty())
    y = max_pool(y, {.kernel = block.window, .strides = block.strides, .layout = Layout::NHWC});
  const Var dy = graph.constant(make.floats(to_ints(y.shape())).cast(float32));
  std::vector<Var> outputs = grad(y, {x, scale, bias}, dy);
  outputs.insert(outputs.begin(), y);
  graph.set_outputs(outputs);
  return graph;
}

// Checks the optimised plan against the plain one, and returns its description.
std::string check_block(const NormalizedBlock& block, bool with_nan = false) {
  CAPTURE(block.shape, block.relu, block.groups, block.window, block.share_ties);
  // Few values, so that windows hold ties.
  Tensor x = Sampler().integers(block.shape, 98, 102).cast(float32);
  if (with_nan) x.mutable_values<float>()[x.size() / 2 + 1] = NAN;
  const Graph graph = block_graph(block);
  const auto results = [&](const InterpreterOptions& options) {
    return Interpreter(graph, options).run(graph.outputs(), {{graph["x"], x}});
  };
  for_each_simd_target([&] {
    const std::vector<Tensor> plain = results({.optimize = false});
    const std::vector<Tensor> fused = results({.threads = 1, .poison_memory = true});
    CHECK_THAT(difference(fused[0], plain[0], 0), Catch::Matchers::Equals(""));
    CHECK_THAT(difference(fused[1], plain[1], 1e-6), Catch::Matchers::Equals(""));
    for (const std::size_t sum : {2U, 3U})
      CHECK_THAT(difference(fused[sum], plain[sum], 1e-4), Catch::Matchers::Equals(""));
    if (!with_nan) CHECK(results({.threads = 5}) == fused);
  });
  return Interpreter(graph).prepare({graph.inputs(), {}, graph.outputs()}).describe();
}

}  // namespace

TEST_CASE("a batch norm and the maxima after it run as one op, and so do their gradients") {
  const NormalizedBlock blocks[] = {{{3, 4, 6, 38}, false, 2, {2, 2}},
                                    {{3, 4, 6, 38}, false, 2, {2, 3}, true},
                                    {{2, 6, 57}, true, 3, {3}, true},
                                    {{2, 2, 4, 2, 68}, true, 4, {2}},
                                    {{5, 4, 4, 19}, true, 1, {2}},
                                    {{2, 3, 3, 3}, false, 1, {3}},
                                    {{70, 36}, false, 2},
                                    {{9, 12, 14, 64}, false, 2, {2}}};
  for (const NormalizedBlock& block : blocks) {
    for (const bool with_nan : {false, true}) {
      const std::string plan = check_block(block, with_nan);
      CHECK_THAT(plan, mentions("normalized_max(") && mentions("normalized_max_backward("));
      CHECK_THAT(plan, !mentions("maxout_backward(") && !mentions("max_pool_backward(") &&
                           !mentions("centered_affine_channel("));
    }
  }
  CHECK_THAT(check_block({{300, 5, 27}, true}), mentions("normalized_max_backward("));
}

TEST_CASE("windows that overlap or leave pixels out, and large groups, stay ops of their own") {
  CHECK_THAT(check_block({{2, 5, 5, 16}, false, 2, {2}}), mentions("max_pool_backward("));
  CHECK_THAT(check_block({{2, 6, 16}, true, 1, {2}, false, {1}}), mentions("max_pool_backward("));
  CHECK_THAT(check_block({{2, 4, 20}, false, 5, {2}}), mentions("maxout_backward("));
}

TEST_CASE("a gradient that skips a step of the forward pass is not fused as if it had it") {
  Graph graph;
  Sampler make;
  const Var x = graph.input("x", float32, {6, 16});
  const Var vector = graph.parameter("vector", make.floats({16}).cast(float32));
  const Var z = batch_norm_training(x, vector, vector, vector, vector).y;
  const Var dy = graph.constant(make.floats({6, 8}).cast(float32));
  const Var straight_through = apply_op("maxout_backward", {dy, relu(z)});
  run(grad(z, x, straight_through), {{x, make.floats({6, 16}).cast(float32)}});
}
