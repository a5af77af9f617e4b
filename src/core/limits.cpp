#include "core/limits.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/cgroup.hpp"
#include "core/fail.hpp"

namespace pullback {
namespace {

std::atomic<std::int64_t> rank_limit = Limits().rank;
std::atomic<std::int64_t> nesting_limit = Limits().nesting;
std::atomic<std::int64_t> node_limit = Limits().nodes;
std::atomic<std::int64_t> memory_setting = Limits().memory;
std::atomic<std::int64_t> charged_bytes = 0;

std::int64_t memory_limit() {
  static const std::int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::int64_t setting = memory_setting;
  return setting != 0 ? setting : std::min(physical, cgroup_quota().memory.value_or(physical));
}

void require_room(std::size_t bytes, std::int64_t in_use) {
  const std::int64_t limit = memory_limit();
  if (bytes == 0 || std::cmp_less_equal(bytes, limit - in_use)) return;
  throw LimitError(
      Limit::memory,
      fmt::format("{} bytes{} are more than the limit memory = {}.", bytes,
                  in_use == 0 ? "" : fmt::format(", beside {} in use,", in_use), limit));
}

void require_within(std::int64_t count, std::string_view what, Limit kind, std::string_view name,
                    std::int64_t limit) {
  if (count <= limit) return;
  throw LimitError(kind,
                   fmt::format("{} {} are more than the limit {} = {}.", count, what, name, limit));
}

}  // namespace

Limits limits() { return {rank_limit, nesting_limit, node_limit, memory_limit()}; }

void set_limits(const Limits& limits) {
  for (const auto& [name, value] : {std::pair("rank", limits.rank),
                                    {"nesting", limits.nesting},
                                    {"nodes", limits.nodes},
                                    {"memory", limits.memory}}) {
    if (value < 0) fail("the limit {} = {} is negative.", name, value);
  }
  // Nodes and variables are numbered in 32 bits.
  constexpr std::int64_t most_nodes = 1 << 30;
  if (limits.nodes > most_nodes) {
    fail("the limit nodes = {} is more than a graph can hold. Use up to {}.", limits.nodes,
         most_nodes);
  }
  rank_limit = limits.rank;
  nesting_limit = limits.nesting;
  node_limit = limits.nodes;
  memory_setting = limits.memory;
}

std::int64_t memory_in_use() { return charged_bytes; }

void check_rank(std::size_t rank) {
  require_within(static_cast<std::int64_t>(rank), "axes", Limit::rank, "rank", rank_limit);
}

void check_nesting(std::int64_t depth) {
  require_within(depth, "levels of nesting", Limit::nesting, "nesting", nesting_limit);
}

void check_nodes(std::int64_t count) {
  require_within(count, "nodes", Limit::nodes, "nodes", node_limit);
}

void check_memory(std::size_t bytes) { require_room(bytes, charged_bytes); }

MemoryCharge::MemoryCharge(std::size_t bytes) : bytes_(static_cast<std::int64_t>(bytes)) {
  std::int64_t in_use = charged_bytes;
  do {
    require_room(bytes, in_use);
  } while (!charged_bytes.compare_exchange_weak(in_use, in_use + bytes_));
}

MemoryCharge::~MemoryCharge() { charged_bytes -= bytes_; }

}  // namespace pullback
