#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("an NCHW training step permutes its images, its weights and their gradient once each") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 3, 6, 6});
  const Var w = graph.parameter("w", float32, {8, 3, 3, 3}, init::normal());
  const Var v = graph.parameter("v", float32, {8}, init::normal());
  const Var z = batch_norm_training(conv(x, w), v, v, v, v).y;
  const Var g = grad(global_average_pool(max_pool(maxout(relu(z)), {.kernel = {2}})), w);
  const Var next = w * 0.5 - g * 0.1 + (w - square(g));
  const std::string plan = Interpreter(graph).prepare({{x}, {}, {next}}).describe();
  INFO(plan);
  int permutes = 0;
  for (std::size_t at = 0; (at = plan.find("permute", at)) != std::string::npos; ++at) ++permutes;
  CHECK(permutes == 3);
  CHECK_THAT(plan, mentions("normalized_max_backward("));
  run(next, {{x, Sampler().floats({2, 3, 6, 6}).cast(float32)}});
}
