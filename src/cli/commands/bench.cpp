// pullback bench: the time of one run, or of one whole training step.
#include <algorithm>
#include <chrono>
#include <functional>
#include <nlohmann/json.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/feeds.hpp"
#include "cli/outputs.hpp"
#include "cli/profile.hpp"
#include "cli/training_arguments.hpp"

namespace pullback::cli {
namespace {

// The milliseconds of each call, sorted, from at least `least_calls` and `seconds` of calls.
std::vector<double> time_calls(const std::function<void()>& call, std::size_t least_calls,
                               double seconds) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  const Clock::time_point start = Clock::now();
  Clock::time_point end = start;
  while (times.size() < least_calls || end - start < std::chrono::duration<double>(seconds)) {
    const Clock::time_point begin = Clock::now();
    call();
    end = Clock::now();
    times.push_back(std::chrono::duration<double, std::milli>(end - begin).count());
  }
  std::ranges::sort(times);
  return times;
}

std::vector<Tensor> values_of(const Feeds& feeds) {
  std::vector<Tensor> values;
  for (const Feed& feed : feeds) values.push_back(feed.value);
  return values;
}

struct BenchCommand {
  ModelArgument model;
  FeedArguments inputs;
  bool train = false;
  LossArgument loss;
  OptimizerArguments optimizer;
  std::optional<std::size_t> runs;
  int threads = 0;
  bool json = false;
  bool profiles = false;
  std::string trace;

  void declare(CLI::App& app) {
    model.declare(app);
    inputs.declare(app);
    CLI::Option* training =
        app.add_flag("--train", train, "Time a training step: forward, backward and update");
    const std::size_t general_options = app.get_options().size();
    loss.declare(app);
    optimizer.declare(app);
    const std::vector<CLI::Option*> options = app.get_options();
    for (CLI::Option* option : std::span(options).subspan(general_options)) option->needs(training);
    app.add_option("--runs", runs, "How many runs to time (default: a second's worth, at least 10)")
        ->type_name("N")
        ->transform(at_least(1));
    add_threads(app, threads);
    CLI::Option* as_json = app.add_flag("--json", json, "Print the figures as JSON");
    app.add_flag("--profile", profiles, "Print the time, GFLOP/s and GB/s of each op and call")
        ->excludes(as_json);
    app.add_option("--trace", trace, "Save the kernel calls as a Chrome trace")->type_name("FILE");
  }

  void execute() const {
    require_apart_from_model(trace, model.path);
    require_apart(trace, inputs.files);
    const Graph graph = model.load();
    Profile profile;
    const std::vector<double> times =
        train ? time_training(graph, profile) : time_inference(graph, profile);
    if (profiles) profile.print(times.size());
    if (!trace.empty()) profile.save_trace(trace);
    const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
    if (json) {
      const nlohmann::ordered_json figures = {{"median_ms", median},
                                              {"min_ms", times.front()},
                                              {"max_ms", times.back()},
                                              {"runs", times.size()}};
      fmt::print("{}\n", figures.dump(2));
    } else {
      fmt::print("median {:.4g} ms per {} (min {:.4g}, max {:.4g}, {} runs)\n", median,
                 train ? "training step" : "run", times.front(), times.back(), times.size());
    }
  }

  KernelObserver observer(Profile& profile) const {
    return profiles || !trace.empty() ? profile.observer() : nullptr;
  }

  std::vector<double> time_inference(const Graph& graph, Profile& profile) const {
    const std::vector<Var>& outputs = model.outputs(graph);
    const Feeds feeds =
        inputs.read_or_draw(graph.inputs(), graph.optional_inputs(), 1, graph.seed());
    const std::vector<Tensor> values = values_of(feeds);
    std::vector<Var> fed;
    for (const Feed& feed : feeds) fed.push_back(feed.input);
    std::vector<Tensor> results(outputs.size());
    Interpreter interpreter(graph, {.threads = threads, .observer = observer(profile)});
    Plan plan =
        about(model.path, [&] { return interpreter.prepare({fed, bind_dims(feeds), outputs}); });
    return measure(profile, [&] { plan.run(values, results); });
  }

  std::vector<double> time_training(const Graph& graph, Profile& profile) const {
    const Loss chosen = loss.choose(model, graph);
    const TrainerOptions options = {
        .optimizer = optimizer.choose(), .threads = threads, .observer = observer(profile)};
    Trainer trainer = about(model.path, [&] { return Trainer(graph, chosen, options); });
    const std::vector<Tensor> batch =
        values_of(inputs.read_or_draw(trainer.inputs(), {}, 1, graph.seed()));
    return measure(profile, [&] { trainer.step(batch); });
  }

  std::vector<double> measure(Profile& profile, const std::function<void()>& call) const {
    return about(model.path, [&] {
      // The warm-up faults the arena in, packs weights and wakes the threads.
      time_calls(call, 3, runs ? 0 : 0.2);
      profile.start();
      return time_calls(call, runs.value_or(10), runs ? 0 : 1);
    });
  }
};

}  // namespace

void add_bench(CLI::App& program) {
  add_command<BenchCommand>(program, "bench", "Time a run or a training step on random inputs");
}

}  // namespace pullback::cli
