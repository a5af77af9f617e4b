// Pullback's entries for GradBench. Each builds the graph for one message; tool.cpp runs it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <pullback/pullback.hpp>

namespace pullback::gradbench {

/// A message's function and input, and the graph that is built for them. Parts of the input go by
/// their JSON pointers.
class Problem {
 public:
  Problem(std::string name, const nlohmann::json& input)
      : function(std::move(name)), input_(input) {}

  /// A number, or nested lists of them.
  Tensor tensor(const std::string& pointer, DType dtype = float64) const;
  std::int64_t integer(const std::string& pointer) const {
    return tensor(pointer).item<std::int64_t>();
  }
  /// An input of the graph. It is fed at each run, so nothing is computed from it beforehand.
  Var feed(const Tensor& value);
  Var feed(const std::string& pointer, DType dtype = float64) {
    return feed(tensor(pointer, dtype));
  }

  const std::string function;
  Graph graph;
  std::vector<Tensor> feeds;

 private:
  const nlohmann::json& input_;
};

/// The parts of a response's output, by their JSON pointers.
using Fields = std::vector<std::pair<std::string, Tensor>>;

struct Entry {
  /// What is timed.
  Vars outputs;
  /// By default the response is the first output.
  std::function<Fields(const std::vector<Tensor>&)> report = [](const std::vector<Tensor>& values) {
    return Fields{{"", values[0]}};
  };
};

Entry ba_entry(Problem& problem);
Entry det_entry(Problem& problem);
Entry gmm_entry(Problem& problem);
Entry ht_entry(Problem& problem);
Entry kmeans_entry(Problem& problem);
Entry llsq_entry(Problem& problem);
Entry lse_entry(Problem& problem);
Entry lstm_entry(Problem& problem);
Entry ode_entry(Problem& problem);
Entry particle_entry(Problem& problem);
Entry saddle_entry(Problem& problem);

}  // namespace pullback::gradbench
