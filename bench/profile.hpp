// Where a run spends its time.
#pragma once

#include <algorithm>
#include <iomanip>
#include <map>
#include <pullback/interpreter.hpp>
#include <sstream>

namespace pullback::bench {

// The plan, and then its slowest kinds of call on one thread, with their shares of the time.
inline std::string profile(const Graph& graph, const Signature& signature,
                           std::span<const Tensor> inputs) {
  constexpr std::size_t shown = 15;
  std::map<std::string, double> spent;
  const auto observer = [&](const KernelCall& call, std::chrono::nanoseconds time) {
    spent[call.op + call.types] += static_cast<double>(time.count()) / 1e6;
  };
  Interpreter interpreter(graph, {.threads = 1, .observer = observer});
  Plan plan = interpreter.prepare(signature);
  std::vector<Tensor> outputs = plan.run(inputs);
  spent.clear();
  plan.run(inputs, outputs);

  std::vector<std::pair<double, std::string>> ranked;
  double total = 0;
  for (const auto& [call, ms] : spent) {
    ranked.emplace_back(ms, call);
    total += ms;
  }
  std::ranges::sort(ranked, std::greater());
  ranked.resize(std::min(ranked.size(), shown));
  std::ostringstream text;
  text << plan.describe() << std::fixed << std::setprecision(3) << "profile of " << total
       << " ms\n";
  for (const auto& [ms, call] : ranked)
    text << std::setw(4) << static_cast<int>(100 * ms / total) << "%  " << ms << " ms  " << call
         << '\n';
  return text.str();
}

}  // namespace pullback::bench
