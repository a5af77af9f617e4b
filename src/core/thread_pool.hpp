// The process's one pool of worker threads, behind parallel_tasks and parallel_for.
#pragma once

#include "pullback/kernel.hpp"

namespace pullback {

/// How many threads can run at once: the processors that this process may use, or fewer if its
/// container has a quota of processor time.
int available_threads();

/// Starts workers until `threads` threads, the caller's among them, can share tasks.
void reserve_threads(int threads);

/// While it lives, the parallel loops of this thread use up to `threads` of the reserved threads.
/// Without one they run serially. Threads that do so at once share the workers.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ~ThreadLimit();
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  int outer_;
};

}  // namespace pullback
