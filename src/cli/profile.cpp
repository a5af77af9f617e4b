#include "cli/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/terminal.hpp"
#include "pullback/io.hpp"

namespace pullback::cli {
namespace {

// The work of one run in some of its calls.
struct Cost {
  std::string op, description;
  double calls = 0, seconds = 0, flops = 0, bytes = 0;
};

bool is_same_call(const KernelCall& a, const KernelCall& b) {
  return a.op == b.op && a.node == b.node && a.types == b.types;
}

void print_costs(std::vector<Cost> costs, const std::string& description, double total_seconds) {
  std::ranges::stable_sort(costs, std::greater(), &Cost::seconds);
  std::vector<std::vector<std::string>> rows = {
      {"ms", "share", "GFLOP/s", "GB/s", "op", description}};
  for (const Cost& cost : costs) {
    const auto rate = [&](double work) {
      return work > 0 && cost.seconds > 0 ? fmt::format("{:.1f}", work / cost.seconds / 1e9) : "-";
    };
    rows.push_back({fmt::format("{:.4f}", cost.seconds * 1e3),
                    fmt::format("{:.1f}%", 100 * cost.seconds / total_seconds), rate(cost.flops),
                    rate(cost.bytes), cost.op, cost.description});
  }
  print_table(rows);
}

}  // namespace

KernelObserver Profile::observer() {
  return [this](const KernelCall& call, std::chrono::nanoseconds time) {
    constexpr std::size_t most_events = 20'000;
    if (!recording_) return;
    const Clock::time_point end = Clock::now();
    const auto [entry, is_new] = positions_.try_emplace(&call, calls_.size());
    // Once a plan for data-dependent shapes is evicted, another call may get its calls' addresses.
    if (is_new || !is_same_call(calls_[entry->second].call, call)) {
      entry->second = calls_.size();
      calls_.push_back({call});
    }
    calls_[entry->second].times.push_back(time);
    if (events_.size() < most_events) events_.push_back({entry->second, end, time});
  };
}

void Profile::print(std::size_t runs) const {
  std::vector<Cost> by_call;
  std::map<std::string, Cost> ops;
  double total_seconds = 0;
  for (auto [call, times] : calls_) {
    std::ranges::sort(times);
    const double share = static_cast<double>(times.size()) / static_cast<double>(runs);
    const Cost& cost = by_call.emplace_back(
        Cost{call.op, fmt::format("{}  for {}", call.types, call.node), share,
             share * std::chrono::duration<double>(times[times.size() / 2]).count(),
             share * call.flops, share * static_cast<double>(call.bytes)});
    Cost& sum = ops[call.op];
    sum = {call.op,
           fmt::format("{:.4g}", sum.calls + share),
           sum.calls + share,
           sum.seconds + cost.seconds,
           sum.flops + cost.flops,
           sum.bytes + cost.bytes};
    total_seconds += cost.seconds;
  }
  std::vector<Cost> by_op;
  for (const auto& entry : ops) by_op.push_back(entry.second);
  print_costs(std::move(by_op), "calls", total_seconds);
  fmt::print("\n");
  print_costs(std::move(by_call), "call", total_seconds);
  fmt::print("\n");
}

void Profile::save_trace(const std::string& path) const {
  using Microseconds = std::chrono::duration<double, std::micro>;
  nlohmann::json events = nlohmann::json::array();
  for (const auto& [position, end, time] : events_) {
    const KernelCall& call = calls_[position].call;
    const Clock::time_point origin = events_.front().end - events_.front().time;
    events.push_back({{"name", call.op},
                      {"ph", "X"},
                      {"pid", 0},
                      {"tid", 0},
                      {"ts", Microseconds(end - time - origin).count()},
                      {"dur", Microseconds(time).count()},
                      {"args",
                       {{"node", printable(call.node)},
                        {"types", printable(call.types)},
                        {"flops", call.flops},
                        {"bytes", call.bytes}}}});
  }
  save_bytes(nlohmann::json{{"traceEvents", events}}.dump(), path);
}

}  // namespace pullback::cli
