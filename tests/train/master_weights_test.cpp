#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/allocations.hpp"
#include "support/catch.hpp"

using namespace pullback;

namespace {

// w starts at 1, and its gradient is always 1.
struct Slope {
  Slope(DType dtype, const Optimizer& optimizer)
      : w(graph.parameter("w", Tensor::full(dtype, {3}, 1))),
        trainer(graph, sum(w).named("loss"), {optimizer}) {}
  double after(int steps) {
    for (int i = 0; i < steps; ++i) trainer.step({});
    return w.value().to_vector<double>().front();
  }

  Graph graph;
  Var w;
  Trainer trainer;
};

}  // namespace

TEST_CASE("steps that a half type rounds away add up as in float32, with every optimiser") {
  const DType dtype = GENERATE(float16, bfloat16);
  for (const Optimizer& optimizer :
       {sgd({1e-4}), adam({1e-4}), adamw({1e-4}), amsgrad({1e-4}), adabelief({1e-5}),
        adamax({1e-4}), nadam({1e-4}), adagrad({2e-4}), adadelta({0.02}), rmsprop({2e-5})}) {
    Slope half(dtype, optimizer), single(float32, optimizer);
    CHECK(half.after(200) < 1);
    single.after(200);
    CHECK(half.w.value() == single.w.value().cast(dtype));
  }
}

TEST_CASE("accumulated steps keep a master too, and a step with one allocates nothing") {
  Slope slope(float16, sgd({0x1p-14}));
  for (int i = 0; i < 64; ++i) {
    slope.trainer.accumulate({});
    slope.trainer.update();
  }
  CHECK(slope.after(64) == 1 - 0x1p-7);
  CHECK(testing::count_allocations([&] { slope.trainer.step({}); }) == 0);
}

TEST_CASE("a value that is set from outside counts instead of the master") {
  Slope slope(bfloat16, sgd({0x1p-10}));
  slope.after(5);
  slope.graph.set_value(slope.w, Tensor::full(bfloat16, {3}, 4));
  CHECK(slope.after(64) == 4 - 0x1p-4);
}

TEST_CASE("L-BFGS keeps a master, and starts from a value that is set from outside") {
  Graph graph;
  const Var w = graph.parameter("w", Tensor::full(float16, {2}, 1));
  Trainer trainer(graph, sum(square(cast(w, float32) - 3)), {lbfgs()});
  for (const double start : {1.0, -7.0}) {
    graph.set_value(w, Tensor::full(float16, {2}, start));
    CHECK(trainer.step({}) == 2 * (start - 3) * (start - 3));
    for (int i = 0; i < 4; ++i) trainer.step({});
    CHECK(w.value() == Tensor::full(float16, {2}, 3));
  }
}

TEST_CASE_METHOD(Scratch, "a checkpoint holds the masters, and one without them resumes") {
  const std::filesystem::path file = *this / "half.safetensors";
  Slope first(bfloat16, sgd({0x1p-12})), second(bfloat16, sgd({0x1p-12}));
  CHECK(first.after(7) == 1);
  first.trainer.save_checkpoint(file);
  second.trainer.load_checkpoint(file);
  CHECK(second.after(2) == 1 - 0x1p-8);

  Metadata metadata;
  NamedTensors tensors = load_tensors(file, &metadata);
  const std::string master = "checkpoint:state/optimizer/w/master";
  CHECK(tensors.at(master) == Tensor::full(float32, {3}, 1 - 7 * 0x1p-12));
  tensors.erase(master);
  save_tensors(tensors, file, metadata);
  second.trainer.load_checkpoint(file);
  CHECK(second.after(2) == 1);
  CHECK(second.after(14) == 1 - 0x1p-8);
}
