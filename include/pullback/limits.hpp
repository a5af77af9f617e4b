// Bounds on what a graph or a file can make the library do.
#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

#pragma GCC visibility push(default)
namespace pullback {

/// Going past one of these throws a LimitError, before the work or the memory is spent.
struct Limits {
  /// The axes of a tensor or a variable.
  std::int64_t rank = 64;
  /// How deep bodies lie inside bodies, and the calls of ONNX functions inside functions. JSON may
  /// nest 4 * nesting + rank + 7 deep.
  std::int64_t nesting = 32;
  /// The nodes of a graph, with those of its bodies. A node counts once for each of its results.
  std::int64_t nodes = 4'000'000;
  /// The bytes of all tensors and plans that are alive in the process. 0 stands for the machine's
  /// physical memory, or the container's (cgroup) limit if that is less. Borrowed memory does not
  /// count, nor do the tensors of large npy and safetensors files of data. Kernels' tables of
  /// positions must each fit, but are not added up.
  std::int64_t memory = 0;
};

/// The limits in force, with a number of bytes for `memory`.
Limits limits();

/// Changes the limits of the whole process. Any thread may call it; what exists already stays.
void set_limits(const Limits& limits);

/// The bytes that count against `Limits::memory` now.
std::int64_t memory_in_use();

/// While it lives, this thread's runs and training steps end with a LimitError for `Limit::time`
/// once the time has passed or a stop is requested. They end between two kernels or two trips of a
/// loop, and store nothing. Limits nest, and the first to be reached counts.
class [[nodiscard]] TimeLimit {
 public:
  explicit TimeLimit(std::chrono::duration<double> time, std::stop_token stop = {});
  explicit TimeLimit(std::stop_token stop);
  ~TimeLimit();
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;

  /// Throws if a limit of this thread is reached. A long kernel of your own may call it.
  static void check();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::duration<double> time_;
  std::stop_token stop_;
  const TimeLimit* outer_;
};

}  // namespace pullback
#pragma GCC visibility pop
