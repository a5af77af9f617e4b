#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "runtime/arena_guard.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("the gradient of a sum of squares is twice the input") {
  Graph graph;
  Var x = graph.input("x", float32, {"n"});
  Var dx = grad(sum(x * x), x);
  Interpreter interpreter(graph);
  Tensor result = interpreter.run(dx, {{x, Tensor::from<float>({2}, {3, 4})}});
  std::span<const float> values = result.values<float>();
  CHECK(std::vector(values.begin(), values.end()) == std::vector<float>{6, 8});
}

TEST_CASE("a permutation that is fed or computed has a plan for each value") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 1, 3});
  const Var order = graph.input("order", int32, {3});
  const Var dy = graph.input("dy", float32, {"a", "b", "c"});
  const Var dx = grad(permute(x, order + 0), x, dy);
  const Tensor zeros(float32, {2, 1, 3});
  const Numbers ramp = {0, 1, 2, 3, 4, 5};
  check_close(
      run(dx, {{x, zeros}, {order, tensor({3}, {1, 2, 0}, int32)}, {dy, tensor({1, 3, 2}, ramp)}}),
      {2, 1, 3}, {0, 2, 4, 1, 3, 5});

  Interpreter interpreter(graph);
  const Var y = permute(x, order);
  const auto permuted_by = [&](const Numbers& perm) {
    return interpreter.run(y, {{x, tensor({2, 1, 3}, ramp)}, {order, tensor({3}, perm, int32)}});
  };
  for (int round = 0; round < 2; ++round) {
    check_close(permuted_by({2, 0, 1}), {3, 2, 1}, {0, 3, 1, 4, 2, 5});
    CHECK_THROWS_WITH(permuted_by({0, 0, 1}), mentions(y.name()) && mentions("twice"));
    check_close(permuted_by({1, 0, -1}), {1, 2, 3}, ramp);
  }
}

TEST_CASE("wrong and missing feeds are errors that name the input and the values") {
  Graph graph;
  const Var a = graph.input("a", float32, {"n", 2});
  const Var b = graph.input("b", float32, {"n"});
  const Var y = sum(a) + b;
  Interpreter interpreter(graph);
  const Tensor matrix(float32, {3, 2});
  const Tensor list(float32, {3});
  CHECK_THROWS_WITH(interpreter.run(y, {{a, matrix}}),
                    mentions("\"b\" (float32[n]) is needed, but not fed"));
  CHECK_THROWS_WITH(interpreter.run(y, {{a, matrix}, {b, list.cast(float64)}}),
                    mentions("\"b\" is float32[n], but it is fed float64[3]"));
  CHECK_THROWS_WITH(interpreter.run(y, {{a, list}, {b, list}}),
                    mentions("\"a\" is float32[n, 2], but it is given shape [3]"));
  CHECK_THROWS_WITH(interpreter.run(y, {{a, matrix}, {b, Tensor(float32, {4})}}),
                    mentions("\"a\" makes n = 3"));
  CHECK_THROWS_WITH(interpreter.run(y, {{a, matrix}, {a, matrix}}), mentions("fed twice"));
  CHECK_THROWS_WITH(interpreter.run(y, {{y, list}}), mentions("cannot feed the result"));
  CHECK_THROWS_WITH(interpreter.run(grad(b, b)), mentions("needs the size of n"));
  CHECK(interpreter.run(y, {{a, matrix}, {b, list}}) == list);
}

TEST_CASE("what symbols left unknown is checked when they are bound, before anything runs") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, "2*k+1"});
  const Var y = maxout(x, {.groups = 3}).named("block/act");
  Interpreter interpreter(graph);
  CHECK(interpreter.run(y, {{x, Tensor(float32, {1, 9})}}).shape() == Ints{1, 3});
  CHECK_THROWS_WITH(interpreter.prepare({{x}, {{"k", 2}}, {y}}),
                    mentions("\"block/act\": maxout: axis 1 of float32[1, 5] has 5 channels") &&
                        mentions("(with k = 2)"));
  CHECK_THROWS_WITH(interpreter.run(y, {{x, Tensor(float32, {1, 6})}}),
                    mentions("given shape [1, 6]"));
}

TEST_CASE("updates are stored after all reads, and not at all if the run fails") {
  Graph graph;
  const Var a = graph.state("a", tensor({}, {1}));
  const Var b = graph.parameter("b", tensor({}, {2}));
  const Var order = graph.input("order", int64, {2});
  const Var checked = invert_permutation(order).named("checked");
  graph.set_update(a, b);
  Interpreter interpreter(graph);
  const auto step = [&](const Ints& perm) {
    return interpreter.run({a, checked}, {{order, Sampler::list(perm)}}, {{b, a}})[0].item();
  };
  const std::vector<Tensor> snapshot = {a.value()};
  CHECK(step({0, 1}) == 1);
  CHECK_THROWS_WITH(step({0, 0}),
                    mentions("\"checked\": invert_permutation: [0, 0] is not a permutation"));
  CHECK(step({0, 1}) == 2);
  CHECK(step({0, 1}) == 1);
  CHECK(b.value().item() == 1);
  CHECK(snapshot[0].item() == 1);
}

TEST_CASE("a plan writes into the caller's memory, and refuses memory that does not fit") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var y = (x + 1).named("y");
  Plan plan = Interpreter(graph).prepare({{x}, {{"n", 2}}, {y, x, y}});
  float in[] = {1, 2};
  float out[6] = {};
  const Tensor inputs[] = {Tensor::borrow(float32, {2}, in)};
  Tensor outputs[] = {Tensor::borrow(float32, {2}, out), Tensor::borrow(float32, {2}, out + 2),
                      Tensor::borrow(float32, {2}, out + 4)};
  plan.run(inputs, outputs);
  CHECK(Numbers(out, out + 6) == Numbers{2, 3, 1, 2, 2, 3});

  outputs[0] = inputs[0];
  CHECK_THROWS_WITH(plan.run(inputs, outputs), mentions("\"y\" is also an input"));
  outputs[0] = Tensor::borrow(float32, {1}, out);
  CHECK_THROWS_WITH(plan.run(inputs, outputs), mentions("the memory for it is float32[1]"));
  CHECK_THROWS_WITH(plan.run(std::span(outputs).first(1)), mentions("the plan is for shape [2]"));
}

TEST_CASE("a plan refuses read-only memory for an output") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  Plan plan = Interpreter(graph).prepare({{x}, {}, {-x}});
  const float kept = 5;
  const std::array inputs = {Tensor::scalar(1.0F)};
  std::array outputs = {Tensor::borrow(float32, {}, &kept)};
  CHECK_THROWS_WITH(plan.run(inputs, outputs), mentions("is read-only"));
  CHECK(outputs[0].data() == &kept);
  CHECK(plan.run({Tensor::scalar(2.0F)})[0].item() == -2);
}

TEST_CASE("a chain of element-wise ops runs in the memory of one tensor") {
  Graph graph;
  const Var x = graph.input("x", float32, {1024});
  Var y = x;
  for (int i = 0; i < 60; ++i) y = tanh(y + x);
  CHECK(Interpreter(graph).prepare({{x}, {}, {y}}).arena_bytes() == 4096 + arena_red_zone);
}

TEST_CASE("a training step has the same bits on any number of threads") {
  Graph graph = for_training(load_model(PULLBACK_SOURCE_DIR "/examples/maxout_cnn.json"));
  for (const Var state : graph.variables(VarKind::state)) graph.set_update(state, {});
  const Var x = graph.inputs().at(0);
  const std::vector<Var> gradients = grad(square(graph.outputs().at(0)), graph.parameters());
  const Feeds feeds = {{x, Sampler().floats({9, 1, 28, 28}, 0, 255).cast(x.dtype())}};
  const std::vector<Tensor> serial = Interpreter(graph, {.threads = 1}).run(gradients, feeds);
  for (const int threads : {2, 5})
    CHECK(Interpreter(graph, {.threads = threads}).run(gradients, feeds) == serial);
}

TEST_CASE("a result that is moved out of the outputs is not written to again") {
  Graph graph;
  const Var x = graph.input("x", float32, {2});
  Plan plan = Interpreter(graph).prepare({{x}, {}, {sum(x), -x}});
  std::vector<Tensor> outputs(2), kept;
  for (const double value : {1.0, 2.0}) {
    const Tensor input = Tensor::full(float32, {2}, value);
    plan.run({&input, 1}, outputs);
    for (Tensor& output : outputs) kept.push_back(std::move(output));
  }
  CHECK(kept == std::vector{tensor({}, {2}), tensor({2}, {-1, -1}), tensor({}, {4}),
                            tensor({2}, {-2, -2})});
}

TEST_CASE("a tensor that has been moved from cannot be fed") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  Plan plan = Interpreter(graph).prepare({{x}, {}, {x + 1}});
  std::vector<Tensor> feeds = {tensor({}, {3})};
  const Tensor taken = std::move(feeds.front());
  CHECK_THROWS_WITH(plan.run(feeds), mentions("moved from"));
  CHECK_THROWS_WITH(run(x + 1, {{x, feeds.front()}}), mentions("moved from"));
}

TEST_CASE("a product of symbols may be zero, which leaves its other factor open") {
  Graph graph;
  const Var a = graph.input("a", float32, {"m"});
  const Var b = graph.input("b", float32, {"n*m"});
  const Var c = graph.input("c", float32, {"n+1"});
  const Tensor empty = tensor({0}, {});
  CHECK(numbers(sum(a) + sum(b), {{a, empty}, {b, empty}}) == Numbers{0});
  CHECK(bind_dims({{a, empty}, {b, empty}, {c, tensor({3}, {1, 2, 3})}}).at("n") == 2);
  CHECK_THROWS_WITH(bind_dims({{a, empty}, {b, tensor({1}, {1})}}), mentions("makes m = 0"));
}

TEST_CASE("a thousand lengths take the memory of the longest, and give the bits of a new plan") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 8});
  const Var w = graph.parameter("w", float32, {8, 256}, init::normal());
  const Var y = matmul(softmax(matmul(x, w)), transpose(w));
  const auto feeds = [&](std::int64_t n) { return Feeds{{x, Tensor::full(float32, {n, 8}, 0.5)}}; };
  int planned = 0;
  Interpreter interpreter(graph,
                          {.trace = [&](std::string_view line) { planned += line == "lower"; }});
  interpreter.run(y, feeds(1));
  const std::size_t before = memory_in_use();
  for (std::int64_t n = 2; n <= 1000; ++n) interpreter.run(y, feeds(n));
  const auto arena_for = [&](std::int64_t n) {
    return Interpreter(graph).prepare({{x}, {{"n", n}}, {y}}).arena_bytes();
  };
  const std::size_t longest = arena_for(1000), short_one = arena_for(300);
  CHECK(memory_in_use() - before <= longest);

  planned = 0;
  for (std::int64_t n = 800; n <= 1000; n += 20)
    CHECK(interpreter.run(y, feeds(n)) == Interpreter(graph, {.threads = 1}).run(y, feeds(n)));
  CHECK(planned == 0);
  for (std::int64_t n = 1; n <= 300; ++n) interpreter.run(y, feeds(n));
  CHECK(planned == 300);
  CHECK(memory_in_use() - before <= 2 * short_one);
}

TEST_CASE("an observer may run the interpreter that it observes") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var y = cumsum(cumsum(cumsum(x, 0), 0), 0);
  bool is_inside = false;
  std::optional<Interpreter> interpreter;
  const auto run_another = [&](const KernelCall&, std::chrono::nanoseconds) {
    if (std::exchange(is_inside, true)) return;
    check_close(interpreter->run(y, {{x, tensor({4}, {2, 0, 0, 0})}}), {4}, {2, 6, 12, 20});
    is_inside = false;
  };
  interpreter.emplace(graph, InterpreterOptions{.observer = run_another});
  check_close(interpreter->run(y, {{x, tensor({3}, {1, 1, 1})}}), {3}, {1, 4, 10});
}
