#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"

using namespace pullback;

TEST_CASE_METHOD(Workspace, "summary lists shapes, ops and parameter counts") {
  const std::string text = pullback("summary line.json --dim batch=5").out;
  CHECK(text.substr(0, text.find("\nOne run")) ==
        "name     dtype    shape   parameters  from\n"
        "x        float32  [5, 2]              input\n"
        "w        float32  [2, 1]  2           parameter\n"
        "b        float32  [1]     1           parameter\n"
        "product  float32  [5, 1]              matmul(x, w)\n"
        "y        float32  [5, 1]              add(product, b)\n"
        "\n"
        "outputs     y\n"
        "nodes       2\n"
        "parameters  3\n"
        "state       0\n"
        "constants   0\n"
        "stored      12 bytes\n");
  CHECK_THAT(text,
             mentions("One run with batch = 5:") && mentions(" 20 FLOP ") && !mentions("left out"));
}

TEST_CASE_METHOD(Workspace, "summary counts the work of convolutions, and the memory of the plan") {
  // 2 (28² · 64 · 9 + 14² · 128 · 288 + 3136 · 10) for each image.
  const Outcome outcome = pullback("summary '" PULLBACK_SOURCE_DIR "/examples/maxout_cnn.json'");
  CHECK_THAT(outcome.out,
             mentions("[batch, 10]") && mentions("batch = 1:") && mentions(" 15.4 MFLOP "));
  CHECK_THAT(outcome.err, mentions("--dim batch=SIZE"));

  Graph graph;
  const Var x = graph.input("x", float32, {512, 512});
  graph.set_outputs({sum(matmul(x, x))});
  save_model(graph, path("square.json"));
  const Plan plan = Interpreter(graph, {.threads = 1}).prepare({{x}, {}, graph.outputs()});
  CHECK_THAT(pullback("summary square.json --threads 1").out,
             mentions("One run:") && mentions(" 268 MFLOP ") &&
                 mentions(fmt::format("of which {:.3g} MiB",
                                      static_cast<double>(plan.arena_bytes()) / (1 << 20))));
}

TEST_CASE_METHOD(Workspace, "summary says what its figures leave out, or why there are none") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const auto summary_of = [&](Var output) {
    graph.set_outputs({output});
    save_model(graph, path("model.json"));
    return pullback("summary model.json").out;
  };
  CHECK_THAT(summary_of(nonzero(x)), mentions("a shape that depends on a value"));
  CHECK_THAT(summary_of(cond(
                 sum(x) > 0, [&] { return Vars{sin(x)}; }, [&] { return Vars{x}; })[0]),
             mentions("a branch its larger side"));
  CHECK_THAT(summary_of(reshape(x, {2, 3})), mentions("not planned") && mentions("reshape"));
  CHECK_THAT(pullback("summary line.json --dim batch=1000000 --limit memory=1M").out,
             mentions("not planned") && mentions("--limit memory=N"));
}

TEST_CASE_METHOD(Workspace, "run prints the outputs, or saves them under their names") {
  const Tensor y = Tensor::from<float>({4, 1}, {0.5, 1.5, 2.5, 3.5});
  CHECK(pullback("run -i x=x.npy line.json").out ==
        "y: float32[4, 1] [[0.5], [1.5], [2.5], [3.5]]\n");
  CHECK(pullback("run line.json -i x=x.npy -o out.safetensors").out.empty());
  CHECK(load_tensors(path("out.safetensors")) == NamedTensors{{"y", y}});
  pullback("run line.json -i x=x.npy -o out.npy");
  CHECK(load_tensor(path("out.npy")) == y);
}

TEST_CASE_METHOD(Workspace, "run converts a file's dtype where nothing is lost") {
  save_tensors({{"x", Tensor::from<std::int64_t>({1, 2}, {3, 4})}}, path("lr=1.safetensors"));
  CHECK_THAT(pullback("run line.json -i lr=1.safetensors").out, mentions("[[11.5]]"));
  save_tensor(Tensor::from<std::int64_t>({1, 2}, {3, (1 << 24) + 1}), path("large.npy"));
  CHECK_THAT(failure("run line.json -i x=large.npy"),
             mentions("large.npy") && mentions("16777217"));
}

TEST_CASE_METHOD(Workspace, "a wrong or missing feed is a failure that names the file") {
  CHECK_THAT(failure("run line.json"), mentions("line.json") && mentions("\"x\""));
  CHECK_THAT(failure("run line.json -i z=x.npy"), mentions("x.npy: there is no input \"z\""));
  CHECK_THAT(failure("run line.json -i x=y.npy"), mentions("y.npy") && mentions("[batch, 2]"));
  CHECK_THAT(failure("run line.json -i x=x.npy -i x=y.npy"), mentions("given twice"));
  CHECK_THAT(failure("run line.json -i x=x.npy --dim batch=3"), mentions("batch = 4"));
}

TEST_CASE_METHOD(Workspace, "the seed decides the initial weights") {
  write("random.json", R"({"format": "pullback", "version": 1, "outputs": ["w"], "parameters":
      [{"name": "w", "dtype": "float32", "shape": [3], "init": {"kind": "normal"}}]})");
  const std::string drawn = pullback("run random.json --seed 10").out;
  CHECK(pullback("run random.json --seed 010").out == drawn);
  CHECK(pullback("run random.json --seed 11").out != drawn);
}

TEST_CASE_METHOD(Workspace, "grad adds outputs, which can be differentiated again") {
  pullback("grad line.json --of y --wrt w --wrt b --wrt y -o first.json");
  CHECK(pullback("run first.json -i x=x.npy").out ==
        "y: float32[4, 1] [[0.5], [1.5], [2.5], [3.5]]\n"
        "grad/w: float32[2, 1] [[2], [2]]\n"
        "grad/b: float32[1] [4]\n"
        "grad/y: float32[4, 1] [[1], [1], [1], [1]]\n");
  pullback("grad first.json --of grad/w --wrt x --prefix second/ -o second.safetensors");
  CHECK_THAT(pullback("run second.safetensors -i x=x.npy").out,
             mentions("second/x: float32[4, 2] [[1, 1], [1, 1], [1, 1], [1, 1]]"));
  CHECK_THAT(failure("grad first.json --of y --wrt w -o again.json"), mentions("--prefix"));
  CHECK_THAT(failure("grad line.json --of prodcut --wrt w -o again.json"),
             mentions("line.json") && mentions("\"product\""));
}

TEST_CASE_METHOD(Workspace, "grad adds Jacobians and Hessians, to imported models too") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  graph.set_outputs({(x * sum(x)).named("y")});
  save_model(graph, path("square.onnx"));
  save_tensor(Tensor::from<float>({2}, {1, 2}), path("point.npy"));
  pullback("grad square.onnx --of y --wrt x --jacobian -o first.onnx");
  pullback("grad first.onnx --of y --wrt x --hessian -o second.json");
  CHECK(pullback("run second.json -i x=point.npy").out ==
        "y: float32[2] [3, 6]\n"
        "jacobian/x: float32[2, 2] [[4, 1], [2, 5]]\n"
        "hessian/x: float32[2, 2] [[2, 2], [2, 2]]\n");
  pullback("grad line.json --of y --wrt w --wrt b --jacobian --prefix d/ -o line.safetensors");
  CHECK_THAT(pullback("run line.safetensors -i x=x.npy").out,
             mentions("d/w: float32[4, 1, 2, 1]") && mentions("d/b: float32[4, 1, 1]"));
  CHECK_THAT(wrong_call("grad line.json --of y --wrt w --jacobian --hessian -o both.json"),
             mentions("--hessian"));
}

TEST_CASE_METHOD(Workspace, "gradcheck draws the inputs that are not given") {
  const Outcome outcome = pullback("gradcheck line.json --order 2");
  CHECK_THAT(outcome.out, mentions("\nx ") && mentions("\nw ") && mentions("\nb "));
  CHECK_THAT(outcome.err, mentions("batch = 2"));
  CHECK(pullback("gradcheck line.json -i x=x.npy --wrt w").err.empty());
}

TEST_CASE_METHOD(Workspace,
                 "gradcheck fails where rounding has taken away what the gradient promises") {
  Graph graph;
  const Var x = graph.input("x", float32, {3});
  graph.set_outputs({(x + 1e30) - 1e30});
  save_model(graph, path("absorbed.json"));
  CHECK_THAT(failure("gradcheck absorbed.json"), mentions("absorbed.json"));
}

TEST_CASE_METHOD(Workspace, "convert keeps the model through every spelling") {
  pullback("convert line.json one.safetensors");
  pullback("convert one.safetensors two.json --weights two.safetensors");
  CHECK(to_json(load_model(path("two.json"))) == to_json(load_model(path("line.json"))));
  CHECK_THAT(failure("convert line.json absent/line.json"), mentions("absent/line.json"));
}

TEST_CASE_METHOD(Workspace, "convert --optimize folds a batch norm away") {
  Graph graph = load_model(path("line.json"));
  const auto stored = [&](const char* name, double value) {
    return graph.state(name, float32, {1}, init::constant(value));
  };
  graph.set_outputs({batch_norm(graph["product"], stored("scale", -2), stored("bias", 3),
                                stored("mean", 1), stored("variance", 4), {.epsilon = 0})
                         .named("normal")});
  save_model(graph, path("norm.json"));
  pullback("convert norm.json folded.json --optimize");
  CHECK_THAT(read("folded.json"), !mentions("\"batch_norm\""));
  CHECK(pullback("run folded.json -i x=x.npy").out ==
        "normal: float32[4, 1] [[4], [3], [2], [1]]\n");
}

TEST_CASE_METHOD(Workspace, "bench times runs and training steps") {
  for (const std::string mode : {"", "--train --loss mse"}) {
    const auto figures = nlohmann::json::parse(
        pullback("bench line.json --dim batch=8 --runs 3 --json " + mode).out);
    CHECK(figures.at("runs") == 3);
    CHECK(figures.at("min_ms") <= figures.at("median_ms"));
    CHECK(figures.at("median_ms") <= figures.at("max_ms"));
  }
  CHECK_THAT(pullback("bench line.json --runs 1").out, mentions("ms per run"));
}

TEST_CASE_METHOD(Workspace, "bench profiles and traces each kernel call") {
  CHECK_THAT(pullback("bench line.json --dim batch=8 --runs 3 --profile --trace trace.json").out,
             mentions("GFLOP/s") && mentions("matmul"));
  const auto events = nlohmann::json::parse(read("trace.json")).at("traceEvents");
  double flops = 0;
  for (const auto& event : events) flops += event.at("args").at("flops").get<double>();
  CHECK(flops == 3 * (8 * 2 * 2));
  CHECK(events.back().at("ts") >= events.front().at("dur"));
  CHECK_THAT(failure("bench line.json --runs 1 --trace absent/trace.json"),
             mentions("absent/trace.json"));
}
