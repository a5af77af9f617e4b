// Speaks GradBench's protocol on the standard streams, on one thread. With --profile it also writes
// each plan, and where its time goes, to the standard error.
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "../profile.hpp"
#include "../timing.hpp"
#include "entry.hpp"

namespace pullback::gradbench {
namespace {

using Json = nlohmann::json;

const std::map<std::string, Entry (*)(Problem&)> entries = {
    {"ba", ba_entry},         {"det", det_entry},
    {"gmm", gmm_entry},       {"ht", ht_entry},
    {"kmeans", kmeans_entry}, {"llsq", llsq_entry},
    {"lse", lse_entry},       {"lstm", lstm_entry},
    {"ode", ode_entry},       {"particle", particle_entry},
    {"saddle", saddle_entry}};

void flatten_into(const Json& value, std::vector<double>& numbers) {
  if (value.is_array()) {
    for (const Json& item : value) flatten_into(item, numbers);
  } else {
    numbers.push_back(value.is_boolean() ? value.get<bool>() : value.get<double>());
  }
}

Json nested_lists(const Tensor& tensor) {
  if (tensor.rank() == 0)
    return is_floating(tensor.dtype()) ? Json(tensor.item()) : Json(tensor.item<std::int64_t>());
  if (tensor.rank() == 1 && is_floating(tensor.dtype())) return tensor.to_vector<double>();
  const Ints rest(tensor.shape().begin() + 1, tensor.shape().end());
  Json rows = Json::array();
  for (std::int64_t i = 0; i < tensor.shape()[0]; ++i)
    rows.push_back(nested_lists(tensor.rows(i, i + 1).reshape(rest)));
  return rows;
}

Json timing(const char* name, double ms) {
  return {{"name", name}, {"nanoseconds", static_cast<std::int64_t>(ms * 1e6)}};
}

Json evaluate(const Json& message, bool profiles) {
  const Json& input = message.at("input");
  const bench::Stopwatch preparation;
  Problem problem(message.at("function"), input);
  const Entry entry = entries.at(message.at("module"))(problem);
  const Signature signature = {problem.graph.inputs(), {}, entry.outputs};
  Interpreter interpreter(problem.graph, {.threads = 1});
  Plan plan = interpreter.prepare(signature);
  std::vector<Tensor> values = plan.run(problem.feeds);
  Json timings = Json::array({timing("prepare", preparation.ms())});

  const int least_runs = input.at("min_runs");
  const double least_ms = 1000 * input.at("min_seconds").get<double>();
  double total_ms = 0;
  for (int run = 0; run < least_runs || total_ms < least_ms; ++run) {
    const double ms = bench::time_ms([&] { plan.run(problem.feeds, values); });
    timings.push_back(timing("evaluate", ms));
    total_ms += ms;
  }
  if (profiles) std::cerr << bench::profile(problem.graph, signature, problem.feeds);

  Json output;
  for (const auto& [pointer, value] : entry.report(values))
    output[Json::json_pointer(pointer)] = nested_lists(value);
  return {{"success", true}, {"output", std::move(output)}, {"timings", std::move(timings)}};
}

Json respond(const Json& message, bool profiles) try {
  const std::string kind = message.at("kind");
  if (kind == "start") return {{"tool", "pullback"}};
  if (kind == "define") return {{"success", entries.contains(message.at("module"))}};
  return kind == "evaluate" ? evaluate(message, profiles) : Json::object();
} catch (const std::exception& error) {
  return {{"success", false}, {"error", error.what()}};
}

}  // namespace

Tensor Problem::tensor(const std::string& pointer, DType dtype) const {
  const Json& value = input_.at(Json::json_pointer(pointer));
  Ints shape;
  for (const Json* level = &value; level != nullptr && level->is_array();
       level = level->empty() ? nullptr : &level->front())
    shape.push_back(std::ssize(*level));
  std::vector<double> numbers;
  flatten_into(value, numbers);
  return Tensor::from(shape, numbers).cast(dtype);
}

Var Problem::feed(const Tensor& value) {
  feeds.push_back(value);
  return graph.input("input" + std::to_string(feeds.size()), value.dtype(),
                     to_shape(value.shape()));
}

}  // namespace pullback::gradbench

int main(int argc, char** argv) try {
  const bool profiles = argc == 2 && std::string_view(argv[1]) == "--profile";
  if (argc > 1 && !profiles) throw pullback::Error("The only option is --profile.");
  for (std::string line; std::getline(std::cin, line);) {
    const nlohmann::json message = nlohmann::json::parse(line);
    nlohmann::json response = pullback::gradbench::respond(message, profiles);
    response["id"] = message.at("id");
    std::cout << response << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
