// What an op runs as. Only authors of ops need this header.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#pragma GCC visibility push(default)
namespace pullback {

/// The memory of one kernel call. Every tensor is dense and row-major; an absent optional input is
/// null. Outputs and scratch hold garbage on entry.
struct Buffers {
  const void* const* inputs;
  void* const* outputs;
  /// As many bytes as the op reserved when it was bound, aligned to 64.
  std::byte* scratch;

  /// An operand's elements, as the type of its dtype.
  template <class T>
  const T* input(std::size_t index = 0) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T>
  T* output(std::size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

/// An op bound to shapes and attributes. It does no shape arithmetic and allocates nothing.
using Kernel = std::function<void(const Buffers&)>;

/// An element-wise function over `count` adjacent elements of each operand. The output may be the
/// same memory as an input of its element size. It does not throw.
using Loop = void (*)(const void* const* inputs, void* output, std::int64_t count);

/// The element-wise ops that follow a kernel, for it to run while its result is still in cache.
class Epilogue {
 public:
  using Function = std::function<void(void* values, std::int64_t count)>;
  struct Bounds {
    double low, high;
  };

  Epilogue() = default;
  explicit Epilogue(Function function, std::optional<Bounds> clamp = {})
      : function_(std::move(function)), clamp_(clamp) {}

  /// Whether there is nothing to do.
  bool empty() const { return !function_; }
  /// Finishes `count` adjacent elements of the result, which must lie in the output buffer itself.
  /// Each element goes through here once, on any thread.
  void operator()(void* values, std::int64_t count) const {
    if (function_) function_(values, count);
  }
  /// If all that it does is limit values to bounds and keep NaN: those. The kernel may then do that
  /// itself instead.
  const std::optional<Bounds>& clamp() const { return clamp_; }

 private:
  Function function_;
  std::optional<Bounds> clamp_;
};

namespace detail {
using Task = void (*)(const void* context, std::int64_t task, int worker);
void run_tasks(std::int64_t count, Task task, const void* context);
}  // namespace detail

/// Calls `body(task, worker)` for each task below `count`, on the running interpreter's threads.
/// No two calls at a time have the same `worker`, which is below the thread count. For results that
/// do not depend on that count, derive the tasks from shapes alone. Nested calls run serially, as
/// worker 0.
template <class Body>
void parallel_tasks(std::int64_t count, const Body& body) {
  detail::run_tasks(
      count,
      [](const void* context, std::int64_t task, int worker) {
        (*static_cast<const Body*>(context))(task, worker);
      },
      &body);
}

/// Calls `body(begin, end)` for ranges that cover `count` items, each of which touches about
/// `item_cost` elements. The ranges depend on those two numbers alone; small work stays in one.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t item_cost, const Body& body) {
  constexpr std::int64_t task_cost = 1 << 15;
  const std::int64_t grain =
      std::max<std::int64_t>(1, task_cost / std::max<std::int64_t>(1, item_cost));
  parallel_tasks((count + grain - 1) / grain, [&](std::int64_t task, int /*worker*/) {
    body(task * grain, std::min(count, (task + 1) * grain));
  });
}

}  // namespace pullback
#pragma GCC visibility pop
