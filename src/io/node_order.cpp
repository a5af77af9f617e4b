#include "io/node_order.hpp"

#include <algorithm>
#include <cstdint>

#include "core/fail.hpp"

namespace pullback::io {
namespace {

[[noreturn]] void fail_cycle(std::span<const std::size_t> cycle,
                             const std::function<std::string(std::size_t)>& label) {
  constexpr std::size_t most_named = 8;
  std::string chain;
  for (std::size_t i = 1; i < std::min(cycle.size(), most_named); ++i) {
    chain += label(cycle[i]) + ", which needs ";
  }
  if (cycle.size() > most_named) {
    chain += fmt::format("a chain of {} more, which needs ", cycle.size() - most_named);
  }
  fail("the nodes form a cycle: {0} needs {1}{0}. To carry a value to the next run, use state.",
       label(cycle[0]), chain);
}

}  // namespace

std::vector<std::size_t> node_order(std::span<const std::vector<std::size_t>> needs,
                                    const std::function<std::string(std::size_t)>& label) {
  enum class Visit : std::uint8_t { waiting, on_path, placed };
  std::vector<Visit> visits(needs.size(), Visit::waiting);
  std::vector<std::size_t> next_need(needs.size());
  std::vector<std::size_t> order, path;
  const auto enter = [&](std::size_t node) {
    if (visits[node] == Visit::on_path)
      fail_cycle({std::ranges::find(path, node), path.end()}, label);
    if (visits[node] == Visit::placed) return;
    visits[node] = Visit::on_path;
    path.push_back(node);
  };
  for (std::size_t first = 0; first < needs.size(); ++first) {
    enter(first);
    while (!path.empty()) {
      const std::size_t node = path.back();
      if (next_need[node] < needs[node].size()) {
        enter(needs[node][next_need[node]++]);
      } else {
        visits[node] = Visit::placed;
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace pullback::io
