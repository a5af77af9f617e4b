// Steps on tables that are only looked up.
#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace table_rows_test {

using namespace pullback;
using namespace pullback::testing;

// Two lookups in one table, with repeated, negative and padding indices.
struct Recommender {
  explicit Recommender(DType dtype = float32)
      : table(graph.parameter("table", dtype, {rows, 4}, init::normal())) {
    const Var ids = graph.input("ids", int64, {"batch", 2});
    const Var w = graph.parameter("w", float32, {4}, init::normal());
    const Var both =
        sum(embedding(table, ids, {.padding_index = 5}), 1) * gather(table, ids[{Slice(), 0}]);
    loss = mean(square(tanh(matmul(cast(both, float32), w)) - 1));
  }

  static std::vector<Tensor> batch(std::int64_t step) {
    return {Tensor::from<std::int64_t>({4, 2}, {step, 7, 7, -1, rows - 1, 5, 20 + step % 2, step})};
  }

  static constexpr std::int64_t rows = 3000;
  Graph graph;
  Var table, loss;
};

TEST_CASE("a step by rows gives the bits of a step on the whole table") {
  const Optimizer optimizer =
      GENERATE(sgd({0.1}), adagrad(), lazy_adam({.learning_rate = 0.1, .weight_decay = 0.1}));
  const DType dtype = GENERATE(float32, bfloat16);
  const Recommender by_rows(dtype), whole(dtype);
  const Tensor first = whole.table.value();
  const TrainerOptions options{.optimizer = optimizer, .clip_value = 0.3};
  Trainer stepping(by_rows.graph, by_rows.loss, options), adding(whole.graph, whole.loss, options);
  for (std::int64_t step = 0; step < 6; ++step) {
    stepping.step(Recommender::batch(step));
    adding.accumulate(Recommender::batch(step));
    adding.update();
  }
  CHECK(by_rows.table.value() == whole.table.value());
  CHECK(by_rows.table.value().rows(7, 8) != first.rows(7, 8));
  CHECK(by_rows.table.value().rows(30, 2999) == first.rows(30, 2999));
}

TEST_CASE("a step touches only the rows that it reads, unless the others move") {
  const auto passes_over_table = [](const Optimizer& optimizer) {
    const Recommender model;
    int passes = 0;
    const auto observer = [&](const KernelCall& call, std::chrono::nanoseconds) {
      passes += call.bytes >= model.table.value().byte_size() && !call.op.starts_with("gather") &&
                call.op != "scatter";
    };
    Trainer trainer(model.graph, model.loss,
                    {.optimizer = optimizer, .clip_norm = 1, .observer = observer});
    trainer.step(Recommender::batch(0));
    const void* const place = model.table.value().data();
    passes = 0;
    trainer.step(Recommender::batch(1));
    CHECK(model.table.value().data() == place);
    return passes;
  };
  for (const Optimizer& each : {sgd(), adagrad(), lazy_adam()}) CHECK(passes_over_table(each) == 0);
  for (const Optimizer& each : {adam(), sgd({.momentum = 0.9}), sgd().with_l1(0.1)})
    CHECK(passes_over_table(each) > 0);
}

TEST_CASE("an index out of range leaves the table as it was") {
  const Recommender model;
  const Tensor first = model.table.value();
  Trainer trainer(model.graph, model.loss, {.optimizer = sgd({0.1})});
  CHECK_THROWS_WITH(trainer.step({Tensor::from<std::int64_t>({1, 2}, {1, 3000})}),
                    mentions("index 3000"));
  CHECK(model.table.value() == first);
}

TEST_CASE("lazy Adam takes the steps of PyTorch's SparseAdam") {
  const std::int64_t rows = GENERATE(3, 2000);
  Tensor first(float64, {rows, 2});
  std::ranges::copy(Numbers{1, 2, 3, -1, 0.5, 0.25}, first.mutable_values<double>().begin());
  Graph graph;
  const Var table = graph.parameter("table", first);
  Trainer trainer(graph, sum(square(embedding(table, graph.input("ids", int64, {2})))),
                  {.optimizer = lazy_adam({.learning_rate = 0.1, .epsilon = 1e-3})});
  for (const Ints& ids : {Ints{0, 0}, {1, 0}, {1, 1}, {0, 1}}) trainer.step({Sampler::list(ids)});
  check_close(
      table.value().rows(0, 3), {3, 2},
      {0.7297178957169594, 1.726357971423862, 2.7577448310143624, -0.7592937215423405, 0.5, 0.25},
      1e-12);
}

}  // namespace table_rows_test
