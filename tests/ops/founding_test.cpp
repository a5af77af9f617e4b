// Edge values of permute, maxout, affine_channel and batch norm.
#include <cmath>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace founding {

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("negative axes of a permutation are normalised before it is inverted") {
  Graph graph;
  const Var x = graph.constant(Tensor(float32, {2, 3}));
  const Var dy = graph.constant(tensor({3, 2}, {1, 2, 3, 4, 5, 6}));
  CHECK(run(grad(permute(x, {-1, -2}), x, dy)) == tensor({2, 3}, {1, 3, 5, 2, 4, 6}));
}

TEST_CASE("a three-cycle is inverted by a node when it is a tensor, also after saving") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 1, 3});
  const Var order = graph.input("order", int64, {3});
  const Var y = permute(x, order * 1);
  grad(y, x, reshape(graph.constant(tensor({6}, {0, 1, 2, 3, 4, 5})), y.shape())).named("dx");
  const Graph loaded = from_json(to_json(graph));
  CHECK_THAT(to_string(loaded), mentions("invert_permutation("));
  const Feeds feeds = {{loaded["x"], Tensor(float32, {2, 1, 3})},
                       {loaded["order"], Sampler::list({1, 2, 0})}};
  CHECK(run(loaded["dx"], feeds) == tensor({2, 1, 3}, {0, 2, 4, 1, 3, 5}));
}

TEST_CASE("maxout keeps NaN and minus infinity, and the first of equal maxima gets the gradient") {
  const std::int64_t axis = GENERATE(0, -1);
  Graph graph;
  const Numbers values = {-HUGE_VAL, -HUGE_VAL, 1, std::nan(""), std::nan(""), 1, 3, 3};
  const Var x = graph.input("x", float32, axis == 0 ? Shape{8, 1} : Shape{1, 8});
  const Feeds feeds = {{x, tensor(to_ints(x.shape()), values)}};
  const Var y = maxout(x, {.groups = 2, .axis = axis});
  check_close(run(y, feeds), to_ints(y.shape()), {-HUGE_VAL, std::nan(""), std::nan(""), 3});
  CHECK(numbers(grad(y, x), feeds) == Numbers{1, 0, 0, 1, 1, 0, 1, 0});
}

TEST_CASE("relu has derivative 0 at 0") {
  Graph graph;
  const Var x = graph.constant(tensor({3}, {-1, 0, 1}));
  CHECK(numbers(grad(relu(x), x)) == Numbers{0, 0, 1});
}

struct Norm {
  explicit Norm(const Numbers& values)
      : x(graph.input("x", float32, {"n", 1})),
        scale(graph.parameter("scale", tensor({1}, {2}))),
        bias(graph.parameter("bias", tensor({1}, {3}))),
        mean(graph.state("mean", tensor({1}, {10}))),
        variance(graph.state("variance", tensor({1}, {4}))),
        batch(tensor({std::ssize(values), 1}, values)) {}

  Graph graph;
  Var x, scale, bias, mean, variance;
  Tensor batch;
};

TEST_CASE("batch norm's variance is centred and biased, and momentum weights the old value") {
  const Norm n({10000, 10001, 10002});
  const Feeds feeds = {{n.x, n.batch}};
  const BatchNormResult result = batch_norm_training(n.x, n.scale, n.bias, n.mean, n.variance);
  check_close(run(result.y, feeds), {3, 1}, {3 - 2.4494714, 3, 3 + 2.4494714});
  check_close(run(result.mean, feeds), {1}, {9 + 1000.1});
  check_close(run(result.variance, feeds), {1}, {3.6 + 0.2 / 3});
  check_close(run(batch_norm_training(n.x, n.scale, n.bias, n.mean, n.variance, {.unbiased = true})
                      .variance,
                  feeds),
              {1}, {3.7});
}

TEST_CASE("one value per channel gives the bias, and no value leaves the statistics alone") {
  const Norm n({5});
  const BatchNormResult result =
      batch_norm_training(n.x, n.scale, n.bias, n.mean, n.variance, {.unbiased = true});
  CHECK(numbers(result.y, {{n.x, n.batch}}) == Numbers{3});
  check_close(run(result.variance, {{n.x, n.batch}}), {1}, {3.6});
  CHECK(numbers(result.mean, {{n.x, Tensor(float32, {0, 1})}}) == Numbers{10});
}

TEST_CASE("a batch norm with state follows the mode, and both modes share their values") {
  Norm n({1, 3});
  const Var y =
      batch_norm(n.x, n.scale, n.bias, n.mean, n.variance, {.epsilon = 0, .momentum = 0.5})
          .named("y");
  const auto run_in = [&](const Graph& graph) {
    return Interpreter(graph).run(graph["y"], {{graph["x"], n.batch}}).to_vector<double>();
  };
  CHECK(run_in(n.graph) == Numbers{-6, -4});
  CHECK(n.mean.value().item() == 10);

  const Graph training = for_training(n.graph);
  CHECK(run_in(training) == Numbers{1, 5});
  CHECK(n.mean.value().item() == 6);
  CHECK(n.variance.value().item() == 2.5);
  CHECK(run_in(for_inference(training)) == run_in(n.graph));
  CHECK(n.mean.value().item() == 6);

  Graph frozen = training.clone();
  frozen.freeze(frozen[n.mean.name()]);
  CHECK(run_in(for_training(frozen)) == run_in(n.graph));
  CHECK(run_in(for_inference(frozen)) == run_in(n.graph));

  grad(y, n.x);
  CHECK_THROWS_WITH(for_training(n.graph), mentions("its gradient has been taken already"));
  n.graph.freeze(n.mean);
  CHECK(run_in(for_training(n.graph)) == run_in(n.graph));
}

TEST_CASE("a ReLU after a batch norm with fixed statistics needs no memory of its own") {
  const Norm n({5});
  const Var y = relu(batch_norm(exp(n.x), n.scale, n.bias, n.mean, n.variance));
  const Plan plan = Interpreter(n.graph).prepare({{n.x}, {{"n", 1000}}, {sum(y)}});
  CHECK_THAT(plan.describe(), mentions("affine_channel+relu("));
  CHECK(plan.arena_bytes() < std::size_t{2} * 1000 * sizeof(float));
}

TEST_CASE("an order that is fed must name each axis once") {
  Graph graph;
  const Var order = graph.input("order", int32, {"n"});
  const Var y = permute(graph.constant(Tensor(float32, {2, 3})), order);
  const auto by = [&](const Ints& axes) {
    return Interpreter(graph).run(y, {{order, Sampler::list(axes).cast(int32)}});
  };
  CHECK(by({-1, 0}).shape() == Ints{3, 2});
  CHECK_THROWS_WITH(by({1, -1}), mentions("twice"));
  CHECK_THROWS_WITH(by({0, 2}), mentions("axis 2 is out of range"));
  CHECK_THROWS_WITH(by({0, 1, 2}), mentions("perm has 3 entries"));
}

}  // namespace founding
