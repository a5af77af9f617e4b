// Where graphs live. A handle is a plain pointer, so the memory of a graph is never given back: the
// next graph takes it, and goes on counting serials where the last one stopped.
#include <atomic>
#include <cstddef>
#include <new>
#include <utility>

#include "graph/data.hpp"

namespace pullback::detail {
namespace {

struct Home {
  /// First, so that a graph's address is its home's.
  alignas(GraphData) std::byte graph[sizeof(GraphData)];
  /// Handles with lower serials are from graphs that are gone.
  std::atomic<std::uint32_t> first_serial = 0;
  Home* next = nullptr;
};

/// A stack without a lock, which a `fork` could leave held.
class Homes {
 public:
  void push(Home* first) {
    Home* last = first;
    while (last->next != nullptr) last = last->next;
    last->next = top_.load();
    while (!top_.compare_exchange_weak(last->next, first)) {
    }
  }

  /// Takes all and returns the rest, so that no other thread can hold the same top.
  Home* pop() {
    Home* const first = top_.exchange(nullptr);
    if (first == nullptr) return nullptr;
    Home* none = nullptr;
    Home* const rest = std::exchange(first->next, nullptr);
    if (rest != nullptr && !top_.compare_exchange_strong(none, rest)) push(rest);
    return first;
  }

 private:
  std::atomic<Home*> top_ = nullptr;
};

constinit Homes vacant;
/// Those that have used half of the serials. The next graph may need the rest.
constinit Homes retired;

void vacate(GraphData* graph) {
  auto* const home = reinterpret_cast<Home*>(graph);
  const std::uint32_t next_serial = graph->next_serial + 1;
  home->first_serial = next_serial;
  graph->~GraphData();
  (next_serial < (1U << 31U) ? vacant : retired).push(home);
}

}  // namespace

std::shared_ptr<GraphData> make_graph_data(std::uint64_t seed) {
  Home* home = vacant.pop();
  if (home == nullptr) home = new Home;
  GraphData* graph = nullptr;
  try {
    graph = new (home->graph) GraphData(seed);
  } catch (...) {
    vacant.push(home);
    throw;
  }
  graph->first_serial = graph->next_serial = home->first_serial;
  return {graph, vacate};
}

bool has_outlived(const GraphData* graph, std::uint32_t serial) {
  return serial < reinterpret_cast<const Home*>(graph)->first_serial.load();
}

}  // namespace pullback::detail
