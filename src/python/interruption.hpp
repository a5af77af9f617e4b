// Long calls, during which other Python threads go on and Ctrl-C is answered.
#pragma once

#include <csignal>

#include "python/casters.hpp"

namespace pullback::python {

/// While it lives on the main thread, SIGINT number `patience` ends that thread's runs. Python's
/// own handler still gets each.
class InterruptWatch {
 public:
  explicit InterruptWatch(int patience = 1);
  ~InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;

  bool has_heard() const;

 private:
  bool is_watching_ = false;
  std::optional<TimeLimit> limit_;
};

/// Raises what Python's handlers of the pending signals raise.
void raise_pending_signals();

/// Runs `work` without the GIL. A run that is ended stores nothing, so if the program's handler of
/// SIGINT raises nothing, it starts again.
template <class Work>
auto interruptible(const Work& work) {
  for (;;) {
    const InterruptWatch watch;
    try {
      const nb::gil_scoped_release others_run;
      return work();
    } catch (const LimitError& error) {
      if (error.limit() != Limit::time || !watch.has_heard()) throw;
    }
    raise_pending_signals();
  }
}

}  // namespace pullback::python
