#include <algorithm>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/allocations.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

// After two runs that size the buffers.
std::int64_t allocations_per_run(Plan& plan, std::span<const Tensor> inputs,
                                 std::span<Tensor> outputs) {
  for (int i = 0; i < 2; ++i) plan.run(inputs, outputs);
  return count_allocations([&] { plan.run(inputs, outputs); });
}

}  // namespace

TEST_CASE("a prepared run into the caller's buffers allocates nothing, from the first run on") {
  const Graph graph = load_model(PULLBACK_SOURCE_DIR "/examples/maxout_cnn.json");
  const Var logits = graph["logits"];
  const std::vector<Var> results = {logits, grad(logits, graph["block1/weight"])};
  Interpreter interpreter(graph, {.threads = 2});
  Plan plan = interpreter.prepare({{graph["image"]}, {{"batch", 8}}, results});
  std::vector<float> scores(80), slopes(576);
  const Tensor inputs[] = {Sampler().floats({8, 1, 28, 28}, 0, 255).cast(float32)};
  Tensor outputs[] = {Tensor::borrow(float32, {8, 10}, scores.data()),
                      Tensor::borrow(float32, {64, 3, 3, 1}, slopes.data())};

  CHECK(count_allocations([&] { plan.run(inputs, outputs); }) == 0);
  CHECK(count_allocations([&] { plan.run(inputs); }) > 0);
  CHECK(interpreter.run(results, {{graph["image"], inputs[0]}}) ==
        std::vector{outputs[0], outputs[1]});
}

TEST_CASE("updates, loops and a shape that has been seen before allocate nothing either") {
  Graph graph;
  const Var x = graph.input("x", float32, {3, 4});
  const Var order = graph.input("order", int64, {2});
  const Var total = graph.state("total", Tensor(float32, {3}));
  graph.set_update(total, scan({total}, {transpose(x)}, [](const Vars& carry, const Vars& row) {
                            return ScanResult{{carry[0] + row[0]}};
                          }).carry[0]);
  Plan plan = Interpreter(graph).prepare({{x, order}, {}, {permute(x, order) + total}});
  const Tensor inputs[] = {Tensor::full(float32, {3, 4}, 1), Sampler::list({1, 0})};
  Tensor outputs[1];
  CHECK(allocations_per_run(plan, inputs, outputs) == 0);
  CHECK(outputs[0] == Tensor::full(float32, {4, 3}, 9));
}

TEST_CASE("no op's kernel allocates") {
  for (const OpDef* op : all_ops()) {
    if (op->family == "custom") continue;
    Sampler sampler;
    const Samples samples = op->samples(sampler);
    const Sample& sample = *std::ranges::find(samples, "", &Sample::error);
    Graph graph;
    std::vector<Var> operands;
    std::vector<Tensor> inputs;
    for (const std::optional<Tensor>& input : sample.inputs) {
      operands.push_back(input ? graph.input("x" + std::to_string(operands.size()), input->dtype(),
                                             to_shape(input->shape()))
                               : Var());
      if (input) inputs.push_back(*input);
    }
    const std::vector<Var> results = graph.apply(op->name, operands, sample.attrs, sample.outputs);
    Plan plan = Interpreter(graph).prepare({graph.inputs(), {}, results});
    std::vector<Tensor> outputs(results.size());
    INFO(op->name);
    CHECK(allocations_per_run(plan, inputs, outputs) == 0);
  }
}
