// Where the time of a run goes, kernel call by kernel call.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "pullback/interpreter.hpp"

namespace pullback::cli {

class Profile {
 public:
  /// For the interpreter's options. It records nothing until `start`.
  KernelObserver observer();
  void start() { recording_ = true; }

  /// A row for each op, then one for each call, the slowest first. Times are per run.
  void print(std::size_t runs) const;
  /// The first calls in the Trace Event format, which Chrome and Perfetto show.
  void save_trace(const std::string& path) const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Call {
    KernelCall call;
    std::vector<Clock::duration> times;
  };
  struct Event {
    std::size_t call;
    Clock::time_point end;
    Clock::duration time;
  };

  bool recording_ = false;
  /// In the order of their first runs.
  std::vector<Call> calls_;
  std::map<const KernelCall*, std::size_t> positions_;
  std::vector<Event> events_;
};

}  // namespace pullback::cli
