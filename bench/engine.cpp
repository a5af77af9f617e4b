// Pullback's side of the benchmark. protocol.py says how it is spoken to.
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <pullback/pullback.hpp>

#include "changing_shapes.hpp"
#include "derivatives.hpp"
#include "fine_tuning.hpp"
#include "machine.hpp"
#include "memory_bound.hpp"
#include "models.hpp"
#include "profile.hpp"
#include "timing.hpp"

namespace pullback::bench {
namespace {

using Json = nlohmann::json;

// Gives the first answer, then one for each number of seconds that is asked for.
void answer(const Json& first, const std::function<double(double)>& measure = nullptr) {
  std::cout << first << '\n' << std::flush;
  for (double seconds = 0; measure && std::cin >> seconds;) {
    std::cout << measure(seconds) << '\n' << std::flush;
  }
}

void serve(const Json& first, const std::function<void()>& run) {
  answer(first, [&](double seconds) { return median_ms(run, seconds); });
}

std::string text(const Json& job, const char* key) { return job.at(key); }

// No kernel's time depends on the values, so a short random pattern may repeat.
Tensor noise(const Ints& shape) {
  const Tensor pattern = initialize(init::normal(), float32, {4099}, 0, "noise");
  Tensor tensor(float32, shape);
  for (std::span<float> rest = tensor.mutable_values<float>(); !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(rest.size(), pattern.size());
    std::copy_n(pattern.values<float>().begin(), count, rest.begin());
    rest = rest.subspan(count);
  }
  return tensor;
}

// The rows over and over, `copies` times.
template <class T>
Tensor repeated(Ints shape, std::span<const T> rows, int copies) {
  std::vector<T> values;
  for (int copy = 0; copy < copies; ++copy) values.insert(values.end(), rows.begin(), rows.end());
  shape[0] *= copies;
  return Tensor::from<T>(shape, values);
}

void build_task(const Json& job) {
  Shape shape;
  for (const Json& extent : job.at("shape")) {
    shape.push_back(extent.is_string() ? Dim(extent.get<std::string>().c_str())
                                       : Dim(extent.get<std::int64_t>()));
  }
  const NamedTensors weights = load_tensors(text(job, "weights"));
  save_model(build_model(text(job, "network"), shape, weights), text(job, "model"));
  answer(Json::object());
}

// As `serve_training` in protocol.py.
void train_task(const Json& job) {
  constexpr std::size_t checked_steps = 4;
  const NamedTensors data = load_tensors(text(job, "batch"));
  const int copies = job.value("copies", 1);
  Tensor x = data.at("x");
  const std::int64_t rows = x.shape()[0];
  if (copies > 1) x = repeated(x.shape(), x.values<float>(), copies);
  std::vector<std::vector<Tensor>> batches;
  for (auto labels = data.at("targets").values<std::int64_t>(); !labels.empty();
       labels = labels.subspan(rows)) {
    batches.push_back({x, repeated({rows}, labels.first(rows), copies)});
  }

  const Stopwatch watch;
  const Graph model = load_model(text(job, "model"));
  const AdamOptions options{.learning_rate = job.at("learning_rate")};
  Trainer trainer(model, Loss::cross_entropy(),
                  {job.at("is_lazy") ? lazy_adam(options) : adam(options), job.at("threads")});
  std::vector<double> losses = {trainer.step(batches[0])};
  const double start_ms = watch.ms();
  while (copies == 1 && losses.size() < checked_steps) losses.push_back(trainer.step(batches[0]));
  std::size_t step = 0;
  serve({{"start_ms", start_ms}, {"values", losses}},
        [&] { trainer.step(batches[step++ % batches.size()]); });
}

// A plan for a graph's outputs, with its inputs and the results of its last run.
struct Inference {
  Inference(Interpreter& interpreter, const Graph& graph, std::vector<Tensor> values)
      : inputs(std::move(values)),
        plan(interpreter.prepare(
            {graph.inputs(), bind_dims({{graph.inputs()[0], inputs[0]}}), graph.outputs()})),
        outputs(plan.run(inputs)) {}
  void operator()() { plan.run(inputs, outputs); }

  std::vector<Tensor> inputs;
  Plan plan;
  std::vector<Tensor> outputs;
};

void infer_task(const Json& job) {
  const NamedTensors batch = load_tensors(text(job, "batch"));
  const Stopwatch watch;
  const Graph model = load_model(text(job, "model"));
  Interpreter interpreter(model, {.threads = job.at("threads")});
  std::vector<Tensor> inputs;
  for (const Var input : model.inputs()) inputs.push_back(batch.at(std::string(input.name())));
  Inference inference(interpreter, model, inputs);
  serve({{"start_ms", watch.ms()}, {"values", inference.outputs[0].to_vector<double>()}},
        std::ref(inference));
}

// With "profile" in the job, it also shows its plan and where the time goes.
void derivative_task(const Json& job) {
  const Stopwatch watch;
  const DerivativeCase work = build_derivative(text(job, "case"));
  const Signature signature = {work.graph.inputs(), {}, work.graph.outputs()};
  Interpreter interpreter(work.graph, {.threads = job.at("threads")});
  Plan plan = interpreter.prepare(signature);
  std::vector<Tensor> outputs = plan.run(work.inputs);
  const double start_ms = watch.ms();
  if (job.contains("profile")) std::cerr << profile(work.graph, signature, work.inputs);
  serve({{"start_ms", start_ms}, {"values", work.summary(outputs[0])}},
        [&] { plan.run(work.inputs, outputs); });
}

// Each turn has a new interpreter, so it meets every length for the first time. The first one keeps
// the packed weights.
void changing_shapes_task(const Json& job) {
  const Graph model = load_model(text(job, "model"));
  const auto work = text(job, "case") == "requests" ? serve_requests : decode;
  Interpreter first(model, {.threads = job.at("threads")});
  serve({{"values", work(first, model)}}, [&] {
    Interpreter interpreter(model, {.threads = job.at("threads")});
    work(interpreter, model);
  });
}

void quantize_task(const Json& job) {
  save_model(quantize(load_model(text(job, "source")), {.bits = 4}), text(job, "model"));
  answer(Json::object());
}

void serve_steps(const std::function<double()>& step) { serve({{"values", {step()}}}, step); }

void lora_task(const Json& job) {
  serve_steps(lora_step(load_model(text(job, "model")), job.at("threads")));
}

void deep_encoder_task(const Json& job) {
  serve_steps(deep_encoder_step(job.at("share"), job.at("threads")));
}

void replan_task(const Json& job) {
  const Graph model = load_model(text(job, "model"));
  Interpreter interpreter(model, {.threads = job.at("threads")});
  // An application keeps its plans.
  std::vector<Inference> plans;
  const auto overhead_ms = [&](const Ints& shape) {
    const Tensor x = noise(shape);
    const double first = time_ms([&] { plans.emplace_back(interpreter, model, std::vector{x}); });
    return first - median_ms(std::ref(plans.back()), 0.1);
  };
  const double first = overhead_ms(job.at("shapes").at(0));
  answer({{"first", first}, {"second", overhead_ms(job.at("shapes").at(1))}});
}

void op_task(const Json& job) {
  const Layout layout = text(job, "layout") == "NHWC" ? Layout::NHWC : Layout::NCHW;
  const Graph graph = build_op(text(job, "op"), layout, job.at("shape"));
  std::vector<Tensor> inputs;
  for (const Var input : graph.inputs()) {
    Ints shape;
    for (const Dim& extent : input.shape()) shape.push_back(extent.value());
    inputs.push_back(noise(shape));
  }
  Interpreter interpreter(graph, {.threads = job.at("threads")});
  Inference inference(interpreter, graph, inputs);
  serve(Json::object(), std::ref(inference));
}

// Tensors, so that the copy gets the same kind of memory as the ops.
void copy_task(const Json& job) {
  const Ints shape = {job.at("bytes").get<std::int64_t>() / 4};
  const Tensor from = Tensor::full(float32, shape, 1);
  Tensor to = Tensor::full(float32, shape, 2);
  answer(Json::object(), [&](double seconds) {
    return copy_ms(static_cast<std::byte*>(to.mutable_data()),
                   static_cast<const std::byte*>(from.data()), from.byte_size(), job.at("threads"),
                   seconds);
  });
}

void peak_task(const Json& job) { answer({{"gflops", peak_gflops(job.at("threads"))}}); }

// A deep residual network of four nodes a layer, each layer with weights of its own.
void nodes_task(const Json& job) {
  Graph graph;
  Var y;
  std::vector<Var> gradients;
  const double build = time_ms([&] {
    y = graph.input("x", float32, {4, 8});
    for (int layer = 0; layer < job.at("count").get<int>() / 4; ++layer) {
      const Var weight =
          graph.parameter("weight" + std::to_string(layer), float32, {8, 8}, init::normal());
      y = y + tanh(matmul(y, weight)) * 0.1;
    }
  });
  const double differentiate = time_ms([&] { gradients = grad(y, graph.parameters()); });
  Interpreter interpreter(graph, {.threads = job.at("threads")});
  const Stopwatch watch;
  const Plan plan = interpreter.prepare({graph.inputs(), {}, gradients});
  answer({{"build", build}, {"differentiate", differentiate}, {"plan", watch.ms()}});
}

}  // namespace
}  // namespace pullback::bench

int main(int argc, char** argv) try {
  using namespace pullback::bench;
  if (argc != 2) throw pullback::Error("This program is for bench/run.py to start.");
  const std::map<std::string, void (*)(const Json&)> tasks = {
      {"build", build_task},
      {"train", train_task},
      {"infer", infer_task},
      {"quantize", quantize_task},
      {"lora", lora_task},
      {"deep_encoder", deep_encoder_task},
      {"replan", replan_task},
      {"op", op_task},
      {"copy", copy_task},
      {"peak", peak_task},
      {"nodes", nodes_task},
      {"derivative", derivative_task},
      {"changing_shapes", changing_shapes_task}};
  const Json job = Json::parse(argv[1]);
  tasks.at(job.at("task"))(job);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
