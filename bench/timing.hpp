// Clocks.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace pullback::bench {

class Stopwatch {
 public:
  double ms() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline double time_ms(const std::function<void()>& run) {
  const Stopwatch watch;
  run();
  return watch.ms();
}

// As `serve` in protocol.py: one run to warm up, then at least three and `seconds` of them.
inline double median_ms(const std::function<void()>& run, double seconds) {
  run();
  std::vector<double> times;
  const Stopwatch watch;
  while (times.size() < 3 || watch.ms() < 1000 * seconds) times.push_back(time_ms(run));
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

}  // namespace pullback::bench
