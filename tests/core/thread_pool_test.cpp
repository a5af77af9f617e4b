#include "core/thread_pool.hpp"

#include <atomic>
#include <thread>
#include <vector>

#include "core/fail.hpp"
#include "support/catch.hpp"

using namespace pullback;

TEST_CASE("every task runs once, on a worker within the limit, whoever else uses the pool") {
  reserve_threads(5);
  std::atomic<int> wrong = 0;
  const auto hammer = [&](int threads) {
    const ThreadLimit limit(threads);
    for (int round = 0; round < 300; ++round) {
      std::vector<int> runs(round % 40);
      parallel_tasks(std::ssize(runs), [&](std::int64_t task, int worker) {
        wrong += worker >= threads;
        parallel_tasks(2, [&](std::int64_t, int) { ++runs[task]; });
      });
      for (const int count : runs) wrong += count != 2;
    }
  };
  std::thread other(hammer, 2);
  hammer(5);
  other.join();
  CHECK(wrong == 0);
}

TEST_CASE("the caller gets the error of the earliest failing task") {
  reserve_threads(3);
  const ThreadLimit limit(3);
  const auto failing = [](std::int64_t task, int) {
    if (task >= 7) fail("task {}", task);
  };
  CHECK_THROWS_WITH(parallel_tasks(50, failing), "task 7");
}
